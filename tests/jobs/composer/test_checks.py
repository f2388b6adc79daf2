import pytest

from accounts.models import Membership
from clusters.models import Login, Node, Partition
from jobs.models import Job


def script_with(options):
    return f"#!/bin/bash\n#SBATCH -J run\n#SBATCH {options}\n"


def only_problem(edit, options):
    [problem] = edit(script_with(options))["problems"]
    assert problem["line"] == 3
    return problem


@pytest.mark.parametrize(
    ("options", "message", "mended"),
    [
        ("-p bacth", "no partition or queue “bacth”", "-p batch"),
        ("-t 3-0", "batch allows a time limit of at most 1 d", "-t 1-00:00:00"),
        ("-t 0", "at most 1 d", "-t 1-00:00:00"),
        ("-N 4", "batch allows at most 1 node", "-N 1"),
        ("-c 64", "No node is that large", "-c 32"),
        ("--ntasks-per-node 4 -c 16", "at most 32 cores on a node", "--ntasks-per-node 4 -c 8"),
        ("-c 2 --mem-per-cpu=1T", "at most 64G of memory", "-c 2 --mem-per-cpu=32G"),
        ("-p gpu --gres=gpu:8", "at most 4 such GPUs", "-p gpu --gres=gpu:4"),
        ("-p batch -G 1", "batch has no GPUs", "-p gpu -G 1"),
        ("-q short -t 30", "QOS short allows a time limit of at most 10 min", "-q short -t 00:10:00"),
        ("-q short -n 16", "QOS short allows at most 8 cores", "-q short -n 8"),
        ("-q shrot", "cannot use the QOS", "-q short"),
        ("-A chem", "needs the account general", "-A general"),
    ],
)
def test_a_limit_is_named_with_its_line_and_mended_in_one_click(edit, options, message, mended):
    problem = only_problem(edit, options)
    assert message in problem["message"]

    state = edit(script_with(options), "fix", problem["key"])
    assert (state["script"], state["problems"]) == (script_with(mended), [])


def test_tasks_that_no_spread_can_hold(edit):
    assert "cannot give all of this" in only_problem(edit, "-n 33")["message"]


def test_a_locked_partition_links_to_its_request_form_and_then_needs_its_account(edit, login, astro):
    assert only_problem(edit, "-p astro")["link"] == "/projects/astro/"
    Membership.objects.create(project=astro, user=login.user, state="active")
    assert only_problem(edit, "-p astro")["fix"] == "Use astro"


def test_the_partitions_own_qos_counts(edit):
    Partition.objects.filter(name="batch").update(qos="short")
    assert "QOS short" in only_problem(edit, "-t 30")["message"]


def test_on_an_autoscaling_partition_only_the_sites_limits_count(edit, cluster):
    Node.objects.filter(name="batch01").delete()
    cluster.autoscaling.create(partition="batch", constraint="hpc-default", max_nodes=100, max_nodes_per_job=8)

    assert edit(script_with("-N 8 -c 200 -C hpc-default"))["problems"] == []
    assert "at most 8 nodes" in only_problem(edit, "-N 9")["message"]
    assert only_problem(edit, "-C hpc-defualt")["fix"] == "Use hpc-default"


@pytest.mark.parametrize(
    ("state", "kind", "severity"),
    [
        ("failed", "afterok", "error"),
        ("completed", "afterok", "warning"),
        ("completed", "afternotok", "error"),
        (None, "afterok", "warning"),
    ],
)
def test_a_dependency_on_a_job_that_the_scheduler_may_have_forgotten(edit, login, state, kind, severity):
    Job.objects.create(cluster=login.cluster, login=login, scheduler_id="8", state="running")
    if state:
        Job.objects.create(cluster=login.cluster, login=login, scheduler_id="7", state=state)
    problem = only_problem(edit, f"-d {kind}:7:8")

    assert problem["severity"] == severity
    assert edit(script_with(f"-d {kind}:7:8"), "fix", problem["key"])["script"] == script_with(f"-d {kind}:8")


def test_blocks_need_bash_and_their_own_exit_trap(edit):
    script = edit.block("machine-file", "#!/bin/csh\ntrap 'rm x' EXIT\n")["script"]
    assert [problem["key"].partition(":")[0] for problem in edit(script)["problems"]] == ["needs_bash", "own_exit_trap"]


def test_with_the_cluster_unreachable_the_person_is_told_and_may_submit(edit):
    assert "You may still submit" in edit(action="check")["report"]
    assert edit.client.post("/jobs/new/", {"script": script_with("-t 5")}).status_code == 302


def test_errors_stop_a_submission_and_keep_the_script_unless_overruled(edit):
    form = {"script": script_with("-p nope"), "folder": "~/my runs"}
    page = edit.client.post("/jobs/new/", form).text
    assert ("#SBATCH -p nope\n</textarea>" in page, 'value="~/my runs"' in page, Job.objects.count()) == (True, True, 0)

    edit.client.post("/jobs/new/", form | {"anyway": ""})
    assert Job.objects.get().submission.script == form["script"]


@pytest.mark.parametrize(
    ("variables", "directive", "has_error"),
    [
        ({"SBATCH_QOS": "short"}, "-t 60", True),
        ({"SBATCH_QOS": "short"}, "-t 60 -q normal", False),
        ({"SBATCH_TIMELIMIT": "60"}, "-q short", True),
        ({"SBATCH_ACCOUNT": "", "SBATCH_QOS": "", "SBATCH_TIMELIMIT": "5"}, "", False),
        ({"SBATCH_TIMELIMIT": "5", "SBATCH_EXCLUSIVE": "", "SBATCH_CONSTRAINT": "\n"}, "", False),
    ],
)
def test_the_persons_variables_count_where_the_script_is_silent(edit, variables, directive, has_error):
    Login.objects.update(variables=variables)
    script = f"#!/bin/bash\n#SBATCH -J run {directive}\ntrue\n"
    state = edit(script)
    assert (state["script"], [problem["line"] for problem in state["problems"]]) == (script, [2] * has_error)


def test_a_size_that_the_persons_limits_forbid_is_not_called_free(edit):
    def cards(limits):
        Login.objects.update(accounts={"general": {"qos": ["normal"], "default": "normal", "limits": limits}})
        return edit.client.get("/jobs/new/lab/sizes/").text

    assert (" free" in cards({}), "Over a limit" in cards({})) == (True, False)
    assert (" free" in (said := cards({"MaxTRES": {"gres/gpu": 0}})), "Over a limit" in said) == (False, True)
