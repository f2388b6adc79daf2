"""The portal's reading of generated headers, against the sandbox's own sbatch."""

import re
from functools import cache

from hypothesis import HealthCheck, example, given, seed, settings
from hypothesis import strategies as st

from clusters.schedulers import DIALECTS
from clusters.schedulers.scripts import Flavour
from tests.oracle import as_sbatch_prints, comparable

slurm = DIALECTS["slurm"]
SETTINGS = settings(max_examples=400, deadline=None, database=None, suppress_health_check=list(HealthCheck))

NUMBER = st.integers(1, 40).map(str)
TIME = st.builds(
    str.format,
    st.sampled_from(["{}", "{}:{}", "{}:{}:{}", "{}-{}", "{}-{}:{}", "{}-{}:{}:{}"]),
    *[st.integers(0, 99)] * 4,
)
MEMORY = st.builds("{}{}".format, st.integers(1, 4000), st.sampled_from(["", "K", "m", "G", "gb", "MB"]))
TEXT = st.text("ab1 #'\"\\=:-$é", min_size=1, max_size=6)
JUNK = st.text("12:-.Gx=", min_size=1, max_size=4)
OPTIONS = {
    ("job-name", "J"): TEXT,
    ("comment", ""): TEXT,
    ("time", "t"): TIME | TIME | JUNK,
    ("nodes", "N"): NUMBER | st.sampled_from(["2-4", "4-2", "x"]),
    ("ntasks", "n"): st.sampled_from(["40", "64", "064", "0", "=2"]),
    ("cpus-per-task", "c"): NUMBER,
    ("mem", ""): MEMORY | MEMORY | JUNK,
    ("mem-per-cpu", ""): MEMORY,
    ("partition", "p"): st.sampled_from(["batch", "gpu"]),
    ("gres", ""): st.sampled_from(["gpu", "gpu:2", "gpu:a100:1", "gpu:t4"]),
    ("gpus", "G"): st.sampled_from(["2", "a100:2"]),
    ("gpus-per-node", ""): st.sampled_from(["1", "t4:2"]),
}


@st.composite
def options(draw):
    name, letter = key = draw(st.sampled_from(list(OPTIONS)))
    value = draw(OPTIONS[key])
    escaped = re.sub(r"""(["'\\#])""", r"\\\1", value)
    value = draw(st.sampled_from([f'"{escaped}"', f"'{escaped}'", escaped, value]))
    short = name[: draw(st.integers(min(3, len(name)), len(name)))]
    starts = [f"--{name}=", f"--{name} ", f"--{short}="] + [f"-{letter}", f"-{letter}  ", f"-H{letter}"] * bool(letter)
    return draw(st.sampled_from(starts)) + value


LINES = st.one_of(
    st.builds(
        "{}{}{}".format,
        st.sampled_from(["#SBATCH ", "#SBATCH ", "#SBATCH\t", "#SBATCH", " #SBATCH ", "##SBATCH "]),
        st.lists(options(), min_size=1, max_size=2).map(" ".join),
        st.sampled_from(["", "", "  # -N 9", " "]),
    ),
    options().map("#SBATCH {}".format),
    st.sampled_from(["", "# note", "#SBATCH", "#SBATCH hetjob", "#SBATCH PackJob", "true", "#SBATCH --exclusive"]),
)


@cache
def version_of(sandbox):
    return sandbox.run(sandbox.layout.owner, "sbatch", "--version").stdout.split()[-1]


def sbatch_reads(sandbox, script):
    """Each component's options, or None if sbatch could not read them."""
    said = sandbox.run(sandbox.layout.operator, "sbatch", "-v", "--test-only", stdin=script).stderr
    tables = re.findall(r"defined options\n.*?-\n(.*?)sbatch: -+ -+\nsbatch: end of", said, re.DOTALL)
    # Whether GPU options agree with each other is judged after reading, and is the dry run's to say.
    if not re.search(r"Job \d+ to start|allocation failure|Invalid (GRES|generic resource)|job's --gpus", said):
        return None
    return [comparable(dict(re.findall(r"^sbatch: ([\w-]+) *: (.*)$", table, re.MULTILINE))) for table in tables]


@seed(3)
@SETTINGS
@given(lines=st.lists(LINES, min_size=1, max_size=5))
@example(lines=['#SBATCH --job-name "=" --job-name="1"'])
def test_generated_headers_are_read_as_sbatch_reads_them(sandbox, lines):
    script = "\n".join(["#!/bin/bash", *lines, "true\n"])
    reading, theirs = slurm.read(script, Flavour(version_of(sandbox))), sbatch_reads(sandbox, script)
    errors = {problem.code for problem in reading.problems if problem.severity == "error"}

    if theirs is None:
        assert errors
    elif errors:  # sbatch takes the next line's option as the value, or a bare =, which nobody means.
        assert errors <= ({"missing_value", "spaced_equals"} if " = " in script else {"missing_value"})
    else:
        assert [as_sbatch_prints(component, "") for component in reading.components][: len(theirs)] == theirs


@seed(3)
@settings(SETTINGS, max_examples=100)
@given(
    name=TEXT | st.sampled_from(["hetjob", ":", "-N"]), start=st.sampled_from(["", "#SBATCH -J x\n", "#SBATCH -Jx\n"])
)
def test_whatever_name_the_form_writes_sbatch_reads_back(sandbox, name, start):
    script = slurm.set_field(f"#!/bin/bash\n{start}true\n", 0, "name", name, Flavour(version_of(sandbox)))
    assert sbatch_reads(sandbox, script) == [{"job-name": name}]
