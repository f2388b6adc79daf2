import json

import pytest
from django.core.management import call_command
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from clusters.schedulers import DIALECTS
from clusters.schedulers.scripts import Flavour
from jobs.composer.checks.messages import describe
from tests.support import HOSTILE, public_file

pbs, ANY, SITE = DIALECTS["pbs"], Flavour(), Flavour("23.06.06", resources={"ngpus": True, "seats": False})


def script(directives, body=""):
    return "#!/bin/bash\n" + "".join(f"#PBS {line}\n" for line in directives.split("|") if line) + body


def shape(chunk):
    return chunk.nodes, chunk.cpus_per_node, chunk.memory_mib, chunk.gpus_per_node


@pytest.mark.parametrize(
    ("directives", "shapes"),
    [
        ("-l select=2:ngpus=4:ncpus=20:mem=188g", [(2, 20, 192512, 4)]),
        ("-lselect=ncpus=2+3:MEM=1kw", [(1, 2, None, None), (3, None, 1, None)]),
        ("-l ncpus=6,mem=16GB|-l ngpus=2", [(None, 6, 16384, 2)]),
        ("-l nodes=2:ppn=8:gpus=1,mem=4gb", [(2, 8, 2048, 1)]),
        ("-l nodes=1:ppn=4+big:ppn=2|-l pmem=1gb", [(1, 4, 4096, None), (1, 2, 2048, None)]),
        ("-l select=1:ncpus=2|-l select=9", [(1, 2, None, None)]),
        ("-l walltime=1,\\\nselect=4", [(4, None, None, None)]),
        ("", [(None, None, None, None)]),
    ],
)
def test_chunks(directives, shapes):
    assert [shape(chunk) for chunk in pbs.read(script(directives), ANY).components] == shapes


def test_every_option_that_has_a_field():
    text = script(
        "-N a -N b -VA 'x y' -P p|-l place=scatter:excl,walltime=10:00,select=1:host=h:model=v,seats=2"
        "|-joe -koed -o logs/|-J 1-9:2 -W max_run_subjobs=3,depend=afterok:1.vm:2.vm,afterany:3.vm"
    )
    read = vars(pbs.read(text, ANY).components[0])
    expected = {
        **{"name": "b", "account": "x y", "project": "p", "placement": "scatter", "exclusive": True},
        **{"time_seconds": 600, "node_list": "h", "chunk_resources": "model=v", "job_resources": "seats=2"},
        **{"join": "oe", "keep": "oed", "stdout": "logs/", "array": "1-9:2%3"},
        "dependency": "afterok:1.vm:2.vm,afterany:3.vm",
    }
    assert {name: read[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("before", "name", "value", "after"),
    [
        (
            "-l walltime=1,select=2:mem=1G|-l walltime=2",
            "time_seconds",
            90,
            "-l walltime=00:01:30,select=2:mem=1G|-l walltime=2",
        ),
        ("-l walltime=1,select=2|-l walltime=2", "time_seconds", None, "-l select=2"),
        ("-lselect=2:MEM=1G:x=y", "cpus_per_node", 4, "-lselect=2:MEM=1G:x=y:ncpus=4"),
        ("-l select=ncpus=2", "nodes", 3, "-l select=3:ncpus=2"),
        ("-l ncpus=2|-l jobfs=1GB", "memory_mib", 2048, "-l ncpus=2|-l jobfs=1GB|-l mem=2gb"),
        ("-l ncpus=2,mem=1gb", "nodes", 2, "-l select=2:ncpus=2:mem=1gb"),
        ("-l nodes=2:ppn=4", "gpus_per_node", 1, "-l select=2:ncpus=4:mpiprocs=4:ngpus=1|-l place=scatter"),
        ("-N a", "exclusive", True, "-N a|-l select=1|-l place=excl"),
        ("-N a", "gpus_per_node", None, "-N a"),
        ("-Vq a -j oe", "partition", None, "-V -j oe"),
        ("-W block=false,depend=afterok:1,afterany:2", "dependency", "after:3", "-W block=false,depend=after:3"),
        ("-l select=1:a=b:ncpus=2", "chunk_resources", "c=d", "-l select=1:ncpus=2:c=d"),
        ("-l a=1,walltime=5|-l b=2", "job_resources", "b=3,c=4", "-l walltime=5|-l b=3|-l c=4"),
        ("-l select=1:host=h", "node_list", "h[0]", "-l select=1:vnode=h[0]"),
        ("-t 1-4", "array", "1-5", "-J 1-5"),
    ],
)
def test_a_field_patches_only_its_own_directive(before, name, value, after):
    body = "\n# notes\n./run\n"
    assert pbs.set_field(script(before, body), 0, name, value, ANY) == script(after, body)


@seed(4)
@settings(max_examples=200, deadline=None, database=None)
@given(st.text(st.characters(exclude_characters="\n\r\0", codec="utf-8"), min_size=1, max_size=12) | st.just(HOSTILE))
def test_any_text_stays_one_value(text):
    written = pbs.set_field(script("-q a"), 0, "account", text, ANY)
    chunk = pbs.read(written, ANY).components[0]
    assert (chunk.options, written.count("\n")) == ({"-q": "a", "-A": text}, 3)


def test_a_title_is_kept_above_its_legal_name_until_either_changes():
    titled = pbs.set_field(script("-q a|-N old"), 0, "name", "Мой расчёт\necho pwned", ANY)
    assert titled == "#!/bin/bash\n#PBS -q a\n# Job title: Мой расчёт echo pwned\n#PBS -N Moy_raschet_echo_pwned\n"
    assert pbs.read(titled, ANY).components[0].title == "Мой расчёт echo pwned"
    assert pbs.read(titled.replace("-N Moy", "-N x"), ANY).components[0].title is None
    assert pbs.set_field(titled, 0, "name", "old", ANY) == script("-q a|-N old")


@pytest.mark.parametrize(
    ("text", "code", "mended"),
    [
        (script("-l walltime=1-00:00:00"), "pbs_bad_time", "walltime=24:00:00"),
        (script("-l select=1:mem=1.5gb"), "pbs_bad_memory", "select=1:mem=1536mb"),
        (script("-l walltime=0:0:0|-q a"), "pbs_no_time", "bash\n#PBS -q a"),
        (script("-l walltime=1:30"), "pbs_short_time", "walltime=1:30:00"),
        (script("-N my job"), "unquoted_space", "# Job title: my job\n#PBS -N my_job"),
        (script("-l mem=4096"), "pbs_bytes", "mem=4096mb"),
        (script("-l select=1:walltime=500"), "pbs_not_in_chunk", "select=1\n#PBS -l walltime=500"),
        (script("-l select=2:ncpus=1|-l mem=4gb"), "pbs_beside_select", "select=2:ncpus=1:mem=2gb\n"),
        (script("-l place=scatter"), "pbs_place_alone", "select=1"),
        (script("-l select=1:ngpu=1"), "pbs_unknown_resource", "select=1:ngpus=1"),
        (script("-l waltime=500"), "pbs_unknown_resource", "walltime=500"),
        (script("-l select=1: ncpus=2 walltime=500"), "pbs_spaced_list", "select=1:ncpus=2,walltime=500"),
        (script("-l walltime=500|-l walltime=900"), "pbs_first_wins", "bash\n#PBS -l walltime=900\n"),
        (script("-q a  # why"), "pbs_trailing_comment", "# why\n#PBS -q a\n"),
        (script("–q a"), "pasted_character", "#PBS -q a"),
        (script("-A my lab -q a"), "unquoted_space", '-A "my lab" -q a'),
        (script("-N 'my job'"), "pbs_bad_name", "# Job title: my job\n#PBS -N my_job"),
        (script("-o logs/$PBS_JOBID.out"), "variable_in_directive", "-o logs/\n"),
        (script("-o out-%j"), "variable_in_directive", "-o ./\n"),
        (script("-k oe -o x"), "pbs_kept_at_home", "#PBS -o x"),
        (script("-I -q a"), "pbs_interactive", "#PBS -q a"),
        (script("-J 1-2 -r n"), "conflict", "-J 1-2\n"),
        (script("", "ls\n#PBS -q a\n"), "late_directive", "#PBS -q a\nls"),
        (script("", "#pbs -q a\n"), "nearly_a_directive", "#PBS -q a"),
        (script("", "./run\n"), "pbs_starts_at_home", '"$PBS_O_WORKDIR" || exit\n./run'),
        (script("", "cd $PBS_0_WORKDIR\n"), "misspelt_variable", "$PBS_O_WORKDIR"),
        (script("", "echo $PBS_ARRAYID\n"), "misspelt_variable", "$PBS_ARRAY_INDEX"),
        (script("-J 1-1"), "pbs_bad_array", None),
        (script("-t 1,5"), "pbs_bad_array", None),
        (script("-j o"), "pbs_bad_value", None),
        (script("-o ж.out"), "pbs_bad_path", None),
        (script("-l select=1:ncpus=1:ncpus=2"), "pbs_bad_select", None),
        (script("--time=500"), "pbs_unknown_option", None),
        (script("-q"), "missing_value", None),
        (script("-A 'x"), "missing_value", None),
        (script("", "srun x\n"), "foreign_command", None),
    ],
)
def test_a_mistake_is_named_and_its_fix_leaves_none(text, code, mended):
    [problem] = pbs.read(text, SITE).problems
    assert (problem.code, bool(describe(problem)[1])) == (code, bool(mended))
    if mended:
        assert mended in problem.fix()
        assert pbs.read(problem.fix(), SITE).problems == []


@pytest.mark.parametrize(("directive", "version"), [("-k oed", "14.1.0"), ("-J 1-9%2", "20.0.1")])
def test_what_an_older_server_lacks(directive, version):
    assert [problem.code for problem in pbs.read(script(directive), Flavour(version)).problems] == ["pbs_too_old"]


def test_one_click_converts_a_torque_script():
    torque = script(
        "-l nodes=2:ppn=8:gpus=2:exclusive_process,walltime=1:00:00"
        "|-l pmem=1gb|-t 1-10%2|-d '/data/my run'|-l qos=fast",
        "mpirun -np $PBS_NP x ${PBS_ARRAYID}\n",
    )
    assert pbs.read(torque, SITE).problems[0].fix() == script(
        "-l select=2:ncpus=8:mpiprocs=8:ngpus=2:mem=8gb,walltime=1:00:00|-l place=scatter|-J 1-10%2",
        "# Not carried over: -l qos=fast\nPBS_NP=$(wc -l <\"$PBS_NODEFILE\")\ncd '/data/my run' || exit\n"
        "mpirun -np $PBS_NP x ${PBS_ARRAY_INDEX}\n",
    )


# For each public header: its chunk, its walltime in minutes, and its errors.
PUBLIC = {
    14: ((2, 3, None, None), 60, []),
    15: ((1, 1, 32, None), 30, []),
    16: ((1, 16, 4096, None), 30, []),
    17: ((1, 1, 4096, None), 0.5, []),
    32: ((1, 20, None, None), 120, ["torque_only"]),
    33: ((1, 36, 184320, None), 5, []),
    34: ((1, 36, None, None), 5, []),
    35: ((1, 20, None, None), 10, ["torque_only"]),
    36: ((1, 4, 40960, None), 3, ["torque_only"]),
    37: ((1, 16, None, None), 240, ["torque_only"] * 2),
    38: ((8, 8, 114688, None), None, ["torque_only", "pbs_bad_time"]),
    39: ((2, 4, None, None), 2, ["torque_only"] * 2),
    40: ((1, 20, None, None), 15, ["torque_only"]),
    41: ((1, 9, None, 1), 300, ["torque_only"] * 2),
    61: ((10, 2, None, None), None, []),
    82: ((1, None, None, None), None, []),
    83: ((1, None, None, None), 60, []),
    84: ((4, None, None, None), 600000, []),
    85: ((1, None, None, None), 720, []),
    86: ((32, 8, None, 8), 10080, []),
    87: ((None, None, None, None), 6000, []),
    90: ((1, 8, None, None), 240, []),
    91: ((1, 12, None, 2), 720, ["torque_only"]),
    92: ((1, 12, None, 2), 720, ["torque_only"]),
    100: ((1, 1, None, None), 60, []),
    120: ((None, 6, 16384, 2), 1200, []),
}


def public_headers():
    rows = map(json.loads, public_file("headers.jsonl").read_text().splitlines())
    return {int(row["id"][4:]): row["text"] for row in rows if row["scheduler"] == "pbs"}


def test_every_public_header_is_read_rightly_and_round_trips():
    headers = public_headers()
    assert headers.keys() == PUBLIC.keys()
    for number, text in headers.items():
        reading = pbs.read(text, ANY)
        [chunk], errors = reading.components, [p.code for p in reading.problems if p.severity == "error"]
        assert (shape(chunk), chunk.time_seconds and chunk.time_seconds / 60, errors) == PUBLIC[number], number
        changed = pbs.set_field(text, 0, "partition", "other", ANY)
        assert pbs.set_field(changed, 0, "partition", chunk.partition, ANY) == text
        while fix := next(
            (p.fix for p in pbs.read(text, ANY).problems if p.severity == "error" or p.code == "torque_nodes"), None
        ):
            text = fix()
        assert shape(pbs.read(text, ANY).components[0]) == shape(chunk), number


def test_check_script_knows_a_pbs_script(tmp_path, capsys):
    (tmp_path / "job").write_text(script("-l select=2:ncpus=20:mem=1gb:ngpus=4 -q gpuq"))
    call_command("check_script", tmp_path / "job", "--json")
    answer = json.loads(capsys.readouterr().out)
    fields = [answer["components"][0][name] for name in ("nodes", "cpus_per_node", "memory_mib", "gpus_per_node")]
    assert (answer["scheduler"], fields, answer["problems"]) == ("pbs", [2, 20, 1024, 4], [])
