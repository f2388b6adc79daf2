"""Slurm's output as it was recorded, including what the sandbox cannot produce."""

import pytest

from clusters.schedulers.slurm import dry_run, fields, limits, nodes, output, partitions, queue, submit
from clusters.schedulers.slurm.commands import Table
from clusters.shell import CommandFailed, Result
from tests.fixtures import seeds
from tests.fixtures.answers import Answers
from tests.support import Replay, public_file, recording, report


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("sbatch_parsable", "accepted"),
        ("sbatch_parsable_with_cluster", "accepted"),
        ("sbatch_parsable_warning_on_stderr", "accepted"),
        ("sbatch_bad_partition", "refused"),
        ("sbatch_bad_option", "refused"),
        ("sbatch_no_shebang", "refused"),
        ("sbatch_too_much_memory", "refused"),
        ("sbatch_testonly_ok", "refused"),
        ("ctld_down_sbatch", "never_seen"),
        ("ctld_frozen_sbatch", "unclear"),
    ],
)
def test_sbatch_replies(name, verdict):
    result = recording(name)
    reply = submit.read_reply(result.status, f"{result.message}\n{result.text}")
    assert (reply.verdict, reply.job_id) == (verdict, result.text.strip().partition(";")[0])


@pytest.mark.parametrize(("status", "reply"), [(0, ""), (0, "queued, have a nice day"), (137, "")])
def test_an_unreadable_reply_means_check_not_failed(status, reply):
    assert submit.read_reply(status, reply).verdict == "unclear"


@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("sbatch_testonly_ok", False),
        ("testonly_too_many_nodes", False),
        ("testonly_too_many_cpus", False),
        ("testonly_no_association", True),
        ("testonly_group_not_allowed_in_partition", True),
        ("testonly_bad_partition", True),
    ],
)
def test_a_lack_of_nodes_is_not_a_refusal_of_access(name, refused):
    assert bool(dry_run.access_refusal(Replay(recording(name)), "astro", "astro")) == refused


@pytest.mark.parametrize("result", [recording("ctld_down_testonly"), Result(127, b"", b"env: sbatch: not found")])
def test_a_dry_run_that_got_no_answer_proves_nothing(result):
    with pytest.raises(CommandFailed):
        dry_run.access_refusal(Replay(result), "astro", "astro")


@pytest.mark.parametrize("result", [recording("ctld_down_squeue"), Result(0, b"", b"squeue: error: Socket timed out")])
def test_a_failed_squeue_is_not_an_empty_queue(result):
    with pytest.raises(CommandFailed):
        queue.list_jobs(Replay(result), None)


def test_a_dropped_field_is_reported_even_when_the_count_still_divides():
    table = Table("squeue", ["a", "b", "c"])
    three_rows_of_two = f"1{table.delimiter}2{table.delimiter}\n" * 3
    with pytest.raises(CommandFailed, match="3 fields"):
        table.read(Result(0, three_rows_of_two.encode(), b""), dict)


def outcomes(name, state_column, exit_column):
    rows = [line.split("|") for line in recording(name).text.splitlines()[1:]]
    states = [fields.job_state(row[state_column], "") for row in rows]
    return {row[0]: (state, *fields.ending(state, row[exit_column])) for row, state in zip(rows, states, strict=True)}


@pytest.mark.parametrize("listing", [("squeue_final_states", 2, 4), ("sacct_final_states", 3, 4)])
def test_the_queue_and_the_history_agree_on_every_ending(listing):
    expected = {
        "5": ("timeout", None, None),
        "8": ("failed", 3, None),
        "9": ("failed", None, 11),
        "40": ("preempted", None, None),
        "41": ("node_failure", None, None),
        "42": ("pending", None, None),
        "43": ("cancelled", None, None),
    }
    assert expected.items() <= outcomes(*listing).items()


def test_states_that_the_sandbox_cannot_produce():
    assert fields.job_state("OUT_OF_MEMORY", "") == "out_of_memory"
    assert fields.job_state("A_STATE_OF_NEXT_YEAR", "") == "running"


@pytest.mark.parametrize(
    ("raw", "state"),
    [
        ("mixed+drain", "draining"),
        ("idle+drain", "drained"),
        ("mixed+reserved", "reserved"),
        ("idle+not_responding", "down"),
        ("down+not_responding", "down"),
        ("idle+cloud+powered_down", "powered_off"),
        ("idle+cloud+maintenance+powered_down+reserved", "reserved"),
        ("idle+cloud+not_responding+powering_up+reserved", "reserved"),
        ("idle+not_responding+reserved", "down"),
        ("allocated+cloud+not_responding+powering_up", "booting"),
    ],
)
def test_node_states(raw, state):
    assert nodes.node_state(raw) == state


@pytest.mark.parametrize(
    ("gres", "gpus"),
    [
        ("(null)", {}),
        ("gpu:0", {}),
        ("gpu:4", {"": 4}),
        ("gpu:(null):2(IDX:0,2)", {"": 2}),
        ("gpu:v100:2(S:0-1),mps:200,gpu:1g.5gb:7(IDX:0,2-4)", {"v100": 2, "1g.5gb": 7}),
        ("gpumem:16,gpu:2080:1", {"2080": 1}),
    ],
)
def test_gpus_by_model(gres, gpus):
    assert nodes.gpus_by_model(gres) == gpus


def test_partitions():
    found = {partition.name: partition for partition in partitions.parse(recording("scontrol_show_partition").text)}
    assert (found["batch"].is_default, found["batch"].max_seconds) == (True, 2 * 86400)
    assert (found["astro"].allowed_accounts, found["chem"].allowed_groups) == (["astro"], ["chem"])
    assert found["chem"].max_seconds is None


@pytest.mark.parametrize("name", ["exclusivetopo", "oneline", "owens"])
def test_other_sites_partitions(name):
    listing = public_file(f"outputs/slurm-unknown/scontrol_partitions_{name}.txt").read_text()
    assert len(partitions.parse(listing)) == listing.count("PartitionName=")


@pytest.mark.parametrize(
    ("id", "pattern", "name"),
    [
        ("82", "", "slurm-82.out"),
        ("81_1", "", "slurm-81_1.out"),
        ("81_1", "%x_%j_%A_%a.out", "p%j_82_81_1.out"),
        ("82", "%A_%a_%5j_%N_%u_%%.out", "82_4294967294_00082_cn01_student_%.out"),
        ("82", "lit\\%j", "lit%j"),
    ],
)
def test_output_names(id, pattern, name):
    job = report(id, raw_id="82", name="p%j", node_list="cn[01-03,07],gpu01")
    assert output.paths(job, pattern, "") == (f"/home/student/{name}",) * 2


def test_a_refusal_that_repeats_the_users_words_is_still_a_refusal():
    reply = recording("sbatch_bad_partition").message.replace("nope", "timed out (connect failure)")
    assert "timed out" in reply
    assert submit.read_reply(1, reply).verdict == "refused"


def queued(**cells):
    [row] = seeds.table(queue.COLUMNS)
    row = dict(zip(queue.COLUMNS, row.decode().split("|"), strict=False)) | {"State": "PENDING"} | cells
    return queue.parse_row(row)


@pytest.mark.parametrize(
    ("version", "exclusive", "has_whole_nodes"),
    [("25.11.2", "", True), ("26.05.1", "NODE", True), ("26.05.1", "NO", False), ("26.05.1", "USER", False)],
)
def test_from_26_05_a_job_that_is_not_oversubscribed_need_not_be_exclusive(version, exclusive, has_whole_nodes):
    """As src/squeue/print.c has it."""
    cells = seeds.CELLS | {"JobID": "7", "State": "RUNNING", "NodeList": "gpu01", "OverSubscribe": "NO"}
    cells |= {"StdOut": "", "StdErr": ""}
    row = "".join(f"{cells.get(column, '1')}|" for column in queue.COLUMNS)
    others = {
        "sinfo --version": f"slurm {version}\n".encode(),
        "squeue --all --states=all --noheader --Format=JobID:": f"7|{exclusive}|\n".encode(),
    }
    [job] = queue.list_jobs(Answers(f"{row}\n".encode(), others), None)
    assert job.has_whole_nodes is has_whole_nodes


@pytest.mark.parametrize(
    ("cells", "name", "value"),
    [
        ({"StartTime": "864001767225600"}, "starts_at", None),
        ({"StartTime": "9" * 30}, "starts_at", None),
        ({"NumCPUs": "4294967294"}, "cpus", 2**31 - 1),
        ({"NumCPUs": "1.50K"}, "cpus", 1536),
        ({"Nice": "-" + "9" * 12}, "nice", 1 - 2**31),
        ({"tres-alloc": "mem=99999999999P"}, "memory_mib", 2**53),
        ({"tres-alloc": "gres/gpu=9223372036854775807"}, "gpus", 2**31 - 1),
        ({"TimeLimit": "9" * 30 + ":00"}, "time_limit", None),
    ],
)
def test_one_job_that_asks_for_the_absurd_does_not_spoil_the_queue(cells, name, value):
    assert getattr(queued(**cells), name) == value


def qos_with(**cells):
    row = "|".join(cells.get(column, "") for column in ("Name", "Flags", "UsageFactor", *limits.OF_QOS))
    return limits.list_qos(Replay(Result(0, row.encode(), b"")), "20.11.9")


@pytest.mark.parametrize(
    "cells", [{"MaxJobsPU": "many"}, {"MaxTRES": "cpu=8R"}, {"MaxTRES": "cpu=infK"}, {"UsageFactor": "nan"}]
)
def test_a_qos_that_cannot_be_read_is_a_failed_command(cells):
    with pytest.raises(CommandFailed, match="cannot read"):
        qos_with(**cells)


def test_a_qos_has_its_limits_in_the_portals_units():
    [qos] = qos_with(MaxWall="00:10:00", MaxJobsPU="2", MaxTRES="cpu=2K,mem=1.5G,bb/lua=x")
    assert qos.limits == {"MaxWall": {"wall": 10}, "MaxJobsPU": {"jobs": 2}, "MaxTRES": {"cpu": 2048, "mem": 1536}}


def test_a_job_whose_number_of_nodes_slurm_has_lost_does_not_stop_the_poll():
    assert queued(NumNodes="-1").nodes == 0


@pytest.mark.parametrize("piece", [0, 5, 40, 1000])
def test_a_table_reads_the_same_in_pieces_of_any_size(monkeypatch, piece):
    monkeypatch.setattr("clusters.schedulers.slurm.commands.PIECE", piece)
    table, rows = Table("squeue", ["a", "b", "c"]), [[str(number), "\ntwo\nстроки", ""] for number in range(9)]
    text = "".join(table.delimiter.join([*row, "\n"]) for row in rows)
    assert table.read(Result(0, text.encode(), b""), lambda row: list(row.values())) == rows
    with pytest.raises(CommandFailed, match="3 fields"):
        table.read(Result(0, text.encode()[:-20], b""), dict)
