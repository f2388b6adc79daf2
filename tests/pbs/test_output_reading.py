"""Single answers of a real server, among them those that a test cannot bring about at will."""

import re
from datetime import UTC, datetime

import pytest

from clusters.schedulers.pbs import Pbs, job_records, nodes, queues, reports, states, submit
from clusters.schedulers.pbs.listing import Listing
from clusters.schedulers.pbs.server import Server
from clusters.shell import CommandFailed, Result
from clusters.words.job_states import wait_reason
from tests.support import Replay, public_file, recording


def jobs_in(listing, is_folded=True):
    return [reports.of_job(*job) for job in job_records.split(listing, is_folded=is_folded)]


def changed(name, old, new):
    result = recording(f"pbs/{name}")
    assert old.encode() in result.stdout
    return Result(0, result.stdout.replace(old.encode(), new.encode()), b"")


class Answers:
    """A server that describes itself truly, and gives one result for everything else."""

    def __init__(self, result):
        self.result = result

    def run(self, command):
        return recording("pbs/queues_qstat_Bf_text") if "-B" in command.argv else self.result


@pytest.mark.parametrize(
    ("name", "state", "exit_code", "has_started", "words"),
    [
        ("life_job_06_finished_text", "completed", 0, True, ""),
        ("finished_exit_3_text", "failed", 3, True, ""),
        ("finished_walltime_kill_text", "timeout", None, True, ""),
        ("finished_qdel_running_text", "cancelled", None, True, ""),
        ("finished_qdel_queued_text", "cancelled", None, False, ""),
        ("states_E_text", "running", None, True, ""),
        ("states_R_text", "running", None, True, ""),
        ("states_H_text", "held", None, False, "Held by its owner"),
        ("states_Q_user_limit_text", "pending", None, False, "Starting it would exceed"),
        ("depend_child_waiting_text", "pending", None, False, "Waiting for a job that it depends on"),
    ],
)
def test_recorded_jobs(name, state, exit_code, has_started, words):
    [job] = jobs_in(recording(f"pbs/{name}").stdout)
    assert (job.state, job.exit_code, bool(job.started_at), job.owner) == (state, exit_code, has_started, "user01")
    assert wait_reason(job.reason).startswith(words)
    assert job.submitted_at.date() == datetime(2026, 12, 25, tzinfo=UTC).date()


@pytest.mark.parametrize(
    ("attributes", "outcome"),
    [
        ("job_state=F substate=93 Exit_status=137", ("failed", 137, None)),
        ("job_state=F substate=93 Exit_status=265", ("failed", None, 9)),
        ("job_state=F substate=91 Exit_status=265", ("cancelled", None, None)),
        ("job_state=F substate=93 Exit_status=-27", ("out_of_memory", None, None)),
        ("job_state=F substate=93 Exit_status=-14", ("node_failure", None, None)),
        ("job_state=F substate=93 Exit_status=-1", ("failed", None, None)),
        (
            "job_state=F Exit_status=271 resources_used.walltime=01:00:09 Resource_List.walltime=01:00:00",
            ("timeout", None, None),
        ),
        ("job_state=R substate=42 Exit_status=-11", ("running", None, None)),
        ("job_state=H substate=20 Hold_Types=s Exit_status=-3", ("held", None, None)),
        ("job_state=R substate=41", ("starting", None, None)),
        ("job_state=S substate=43", ("suspended", None, None)),
        ("job_state=W substate=30", ("pending", None, None)),
        ("job_state=M substate=94", ("unknown", None, None)),
    ],
)
def test_constructed_outcomes(attributes, outcome):
    assert states.outcome(dict(pair.split("=") for pair in attributes.split())) == outcome


@pytest.mark.parametrize(
    ("version", "history", "comment", "state"),
    [
        ("23.06.06", "True", "Subjob finished", "cancelled"),
        ("23.06.06", "False", "Subjob finished", "unknown"),
        ("2022.1.1", "False", "Subjob finished", "unknown"),
        ("19.1.3", "False", "Subjob finished", "completed"),
        ("14.1.0", "True", "Subjob failed", "failed"),
    ],
)
def test_a_forgotten_subjob(version, history, comment, state):
    server = Server({"pbs_version": version, "job_history_enable": history})
    assert states.of_forgotten_subjob({"comment": comment}, server) == state


@pytest.mark.parametrize("suffix", ["", "_nowrap"])
def test_cyrillic_is_restored(suffix):
    [job] = jobs_in(recording(f"pbs/json_odd_workdir_cyrillic_space_text{suffix}").stdout, not suffix)
    assert job.directory.endswith("/мой расчёт")
    assert job.stdout_path == f"{job.directory}/STDIN.o146"


@pytest.mark.parametrize("name", ["env_newline_text", "env_dquote_text"])
def test_an_odd_variable_spoils_no_neighbour(name):
    listing = recording(f"pbs/json_odd_{name}").stdout + recording("pbs/states_R_text").stdout
    assert [job.state for job in jobs_in(listing)] == ["held", "running"]


@pytest.mark.parametrize(("name", "count"), [("gadi", 3), ("unexpected_newlines", 10)])
def test_other_sites_listings(name, count):
    # Its publisher turned the tabs that fold the first into spaces.
    listing = public_file(f"outputs/pbspro-unknown/qstat_f_{name}.txt").read_bytes().replace(b"\n" + b" " * 8, b"\n\t")
    jobs = jobs_in(listing)
    assert len(jobs) == count
    assert all(job.submitted_at and job.time_limit and job.partition for job in jobs)


@pytest.mark.parametrize("name", ["qstat_B", "qstat_Q", "pbsnodes", "qselect"])
@pytest.mark.parametrize(
    "ask", [Pbs.queue, Pbs.nodes, Pbs.partitions, Pbs.associations, lambda pbs: pbs.queue(["7.vm"])]
)
def test_a_dead_server_is_not_an_empty_one(name, ask):
    with pytest.raises(CommandFailed, match="cannot connect"):
        ask(Pbs(Answers(recording(f"pbs/server_down_{name}"))))


@pytest.mark.parametrize(
    "text", [b"<Data><Job></Job></Data>\n", b"Job Id: 7.vm\n    Job_Na", b"Job Id: 7.vm\n\n", b"Job Id: x\n"]
)
@pytest.mark.parametrize("ask", [Pbs.queue, Pbs.nodes, Pbs.partitions])
def test_unreadable_output_fails_the_poll(text, ask):
    with pytest.raises(CommandFailed, match="printed"):
        ask(Pbs(Answers(Result(0, text, b""))))


@pytest.mark.parametrize(("version", "refusal"), [("6.1.3", "is Torque 6.1.3"), ("PBSPro_13.1.0", "PBS 14 or newer")])
def test_a_server_that_is_refused(version, refusal):
    with pytest.raises(CommandFailed, match=refusal):
        Pbs(Replay(changed("queues_qstat_Bf_text", "23.06.06", version))).queue()


@pytest.mark.parametrize("version", ["14.1.0", "19.2.4.2019", "2021.1.3.20220217134230"])
def test_a_server_that_is_taken(version):
    assert Pbs(Replay(changed("queues_qstat_Bf_text", "23.06.06", version))).installation().version == version


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("qsub_ok_file", "accepted"),
        ("server_down_qsub_foreground", "never_seen"),
        *((f"qsub_reject_{cause}", "refused") for cause in ("acl", "bad_directive", "illegal_name", "unknown_queue")),
        *((f"qsub_reject_{cause}", "refused") for cause in ("queue_limit", "max_queued", "root")),
    ],
)
def test_qsubs_replies(name, verdict):
    result = recording(f"pbs/{name}")
    reply = submit.read_reply(result.status, result.text + result.message)
    assert (reply.verdict, "usage:" in reply.message) == (verdict, False)


@pytest.mark.parametrize(("status", "output"), [(0, ""), (183, "qsub: End of File"), (137, "")])
def test_a_reply_after_which_the_job_may_exist(status, output):
    assert submit.read_reply(status, output).verdict == "unclear"


def test_cancelling_fails_only_if_the_job_may_live_on():
    for name in ("control_qdel_exiting", "control_qdel_finished"):
        Pbs(Replay(recording(f"pbs/{name}"))).cancel("7.vm")
    with pytest.raises(CommandFailed, match="Connection refused"):
        Pbs(Replay(recording("pbs/server_down_qdel"))).cancel("7.vm")


def test_both_limits_on_one_resource_are_read():
    long = next(q for q in Pbs(Answers(recording("pbs/queues_qstat_Qf_text"))).partitions() if q.name.endswith("long"))
    assert {(limit.scope, limit.value) for limit in long.limits if limit.amount == "gpus"} == {("user", 1), ("all", 4)}


@pytest.mark.parametrize(
    ("listed", "allowed", "denied"), [("a,+b@host,-c", ["a", "b"], ["c"]), ("+,-c", None, ["c"]), ("", [], [])]
)
def test_lists_of_users(listed, allowed, denied):
    record = {"queue_type": "Execution", "acl_user_enable": "True", "acl_users": listed}
    [queue] = queues.describe({"q": record}, Server({}), lambda: "host", {})
    assert (queue.allowed_users, queue.denied_users) == (allowed, denied)


def test_a_vnode_that_names_a_queue_serves_that_alone():
    result = recording("pbs/nodes_busy_pbsnodes_av_text")
    tied = re.sub(rb"(?m)^(a6500g10\[0\]\n)", rb"\1     queue = own\n", result.stdout)
    found = nodes.list_nodes(
        Replay(Result(0, tied, b"")), {name: {"queue_type": "Execution"} for name in ("own", "any")}, {}
    )
    assert [(node.name, node.partitions) for node in found] == [("a6500g10[0]", ["own"]), ("a6500g10[1]", ["any"])]


@pytest.mark.parametrize(
    ("raw", "is_busy", "state"),
    [
        ("free", True, "mixed"),
        ("job-busy", True, "allocated"),
        ("offline,job-busy", True, "draining"),
        ("state-unknown,down", False, "down"),
        ("resv-exclusive", False, "reserved"),
        ("sleep", False, "powered_off"),
    ],
)
def test_vnode_states(raw, is_busy, state):
    assert nodes.node_state(raw, is_busy=is_busy) == state


def test_a_blocking_qsub_exits_with_the_jobs_status():
    assert submit.read_reply(3, "12.vm\n").job_id == "12.vm"


def test_in_folded_text_an_array_cannot_invent_a_broken_subjob():
    array = "Job Id: 7[].vm\n    Job_Owner = a@vm\n    job_state = B\n    queue = q\n    stime = x\n"
    text = f"{array}    Variable_List = A=\n\nJob Id: 7[9].vm\nx\n\n"
    assert Listing(Replay(Result(0, text.encode(), b"")), Server({"pbs_version": "14.1.0"})).by_id(["7[].vm"]) == []


def test_a_job_that_asks_for_more_memory_than_the_tables_hold_is_read():
    [job] = jobs_in(
        changed("states_R_text", "    queue =", "    Resource_List.mem = 99999999999pb\n    queue =").stdout
    )
    assert job.memory_mib == 2**53
