"""What means something only when it really runs: the reader against qsub, and generated scripts as jobs."""

import re

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from clusters.schedulers.pbs import job_records, units
from jobs.composer.blocks import all_blocks
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.starters import write_starter
from jobs.models import Snippet
from tests.integration.conftest import new_name
from tests.pbs.conftest import live_only

pytestmark = live_only


@pytest.fixture
def composer(pbs, member):
    assert (pbs.run("poll"), pbs.run("catalog")) == ("", "")
    return Composer(ComposerContext(member))


@pytest.fixture
def folder(pbs, member):
    return pbs.typed_by(member, 'mkdir "$1"; cd "$1"; pwd', f"{new_name()} x").text.strip()


SIZE = st.sampled_from(["100m", "2GB", "4096", "3kw", "1.5gb", "1GiB"])
CHUNK = st.lists(
    st.sampled_from(["ncpus=2", "ngpus=1", "mpiprocs=2", "NCPUS=x", "walltime=5", "ngpu=1"])
    | SIZE.map("mem={}".format),
    max_size=3,
).map(":".join)
RESOURCE = st.one_of(
    st.sampled_from(["90", "1:30", "1:90:00", "1:2:3.5", "1-00:00:00", "1:0:0:0"]).map("walltime={}".format),
    st.builds("select={}{}".format, st.sampled_from(["", "2:", "1+3:"]), CHUNK.filter(bool)),
    st.sampled_from(["ncpus=3", "mem=1gb", "place=scatter", "place=pack:excl", "place=near", "nodes=2:ppn=2"]),
)
TEXT = st.text("ab1 #'\"\\-.", min_size=1, max_size=4)
OPTION = st.one_of(
    st.builds("-l{}{}".format, st.sampled_from(["", " "]), st.lists(RESOURCE, min_size=1, max_size=2).map(",".join)),
    st.builds(str.format, st.sampled_from(["-N {}", "-N '{}'", '-A "{}"', "-VA{}"]), TEXT),
    st.sampled_from(["-j oe", "-j o", "-koed", "-J 1-4:2", "-J 2-2", "-m ae", "-r n", "-t 1-2", "-p 5", "# note"]),
)


@seed(4)
@settings(max_examples=300, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(lines=st.lists(st.lists(OPTION, min_size=1, max_size=2).map(" ".join), min_size=1, max_size=3))
def test_the_reader_agrees_with_qsub(pbs, member, composer, lines):
    script = "#!/bin/sh\n" + "".join(f"#PBS {line}\n" for line in lines) + "\ntrue\n"
    reading = composer.context.read(script)
    asked = pbs.typed_by(member, 'id=$(printf %s "$1" | qsub -f -h -q pair) && qstat -f -w "$id" && qdel "$id"', script)
    errors = [problem.code for problem in reading.problems if problem.severity == "error"]
    assert bool(errors) == bool(asked.status), (errors, asked.message[:100])
    if not errors:
        [(_id, job)], first = job_records.split(asked.stdout, is_folded=False), reading.components[0]
        assert (first.name or "STDIN", first.account) == (job["Job_Name"], job.get("Account_Name"))
        assert first.time_seconds == units.or_none(units.read_time, job.get("Resource_List.walltime"))
        assert sum((c.nodes or 1) * (c.cpus_per_node or 1) for c in reading.components) == int(
            job["Resource_List.ncpus"]
        )


def test_every_starter_runs(pbs, member, composer, folder):
    expected = {
        "serial": rf"Hello from user02 on a6500g10, in {folder}",
        "openmp": "Thread 3 of 4",
        "mpi": "of 4 on a6500g10; the ranks add up to 6",
        "gpu": "GPUs for this job",
        "array": "Working on input-1",
        "multi-partition": "3 a6500g10",
        "checkpoint": "Finished 5 steps",
    }
    jobs = {name: pbs.start(member, write_starter(composer, name), folder) for name in expected}
    for name, text in expected.items():
        assert text in pbs.output(pbs.until(jobs[name], "completed", "follow"))


def test_training_continues_from_its_checkpoint_a_bounded_number_of_times(pbs, member, composer, folder):
    script = composer.set_fields(write_starter(composer, "checkpoint"), 0, {"time_seconds": 303})
    pbs.start(member, script.replace("STEPS=5", "STEPS=99").replace("MAX_RESTARTS=5", "MAX_RESTARTS=1"), folder)
    pbs.eventually(lambda: "after 1 restarts" in pbs.typed_by(member, 'cat "$1"/training.o*', folder).text)
    logs = pbs.typed_by(member, 'cat "$1"/training.o*', folder).text
    assert re.search(r"Saved step ([1-9])\n.*Starting at step \1\n", logs, re.DOTALL)


def with_block(composer, script, name, **values):
    data = {f"{name}-{key}": value for key, value in values.items()}
    return composer.set_block(script, all_blocks(ComposerContext(composer.context.login), data)[name])


def test_a_snippet_is_applied_and_undone_on_two_hosts(pbs, member, composer, folder):
    note = 'echo "{} $HOSTNAME" >>"$PBS_O_WORKDIR/notes"'
    Snippet.objects.create(cluster=pbs.cluster, slug="note", apply=note.format("on"), restore=note.format("off"))
    composer = Composer(ComposerContext(member))
    script = pbs.script(note.format("run"), partition="pair", nodes=2, placement="scatter")
    pbs.until(pbs.start(member, with_block(composer, script, "site-note"), folder), "completed", "follow")

    notes = pbs.typed_by(member, 'cat "$1/notes"; ls -d ~/.pbs-relay-*', folder).text.splitlines()
    assert notes == ["on a6500g10", "on cn2", "run a6500g10", "off cn2", "off a6500g10"]
