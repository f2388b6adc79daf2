"""What changed between Slurm's releases. Each test asks the sandbox's own Slurm, so it holds on any of them."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.approvals import memberships
from clusters.connections import operator_scheduler
from clusters.models import Drift
from clusters.schedulers import DIALECTS
from clusters.schedulers.scripts import Flavour
from clusters.schedulers.slurm.releases import is_at_least
from clusters.snapshot.capacity import offers
from tests.integration.conftest import new_name
from tests.integration.test_existing import old_account
from tests.integration.test_script_oracle import sbatch_reads, version_of
from tests.support import eventually

slurm = DIALECTS["slurm"]


def account_under(lab, parent):
    lab.as_admin(f"sacctmgr -i add account {(name := new_name())} parent={parent}")
    return name


def slurm_admits(lab, user, account, partition):
    return lab.sandbox.run(user, "sbatch", "--test-only", "-A", account, "-p", partition, "--wrap=true").returncode == 0


@pytest.mark.several_users
@pytest.mark.parametrize(
    "rule",
    [
        "AllowAccounts={faculty}",
        "AllowAccounts={FACULTY}",
        "AllowAccounts={group}",
        "AllowAccounts=root",
        "AllowAccounts=nosuchaccount",
        "DenyAccounts={faculty}",
    ],
)
def test_a_partition_is_offered_under_the_accounts_that_slurm_admits(lab, member, rule):
    faculty = account_under(lab, "root")
    group = account_under(lab, account_under(lab, faculty))
    lab.as_admin(f"sacctmgr -i add user {member.name} account={faculty},{group}")
    eventually(lambda: slurm_admits(lab, member.name, group, "batch"))
    key, value = rule.format(faculty=faculty, FACULTY=faculty.upper(), group=group).split("=")

    with lab.partition(**{key: value}) as name:
        lab.run("catalog")
        [offer] = [offer for offer in offers(lab.cluster, member.user) if offer.name == name]
        admitted = {one for one in ("general", faculty, group) if slurm_admits(lab, member.name, one, name)}
    assert set(offer.accounts) == admitted


@pytest.mark.several_users
def test_a_sub_account_opens_a_projects_partition_while_slurm_admits_a_stranger_by_it(
    lab, member, astro, people, as_user
):
    def is_called_open():
        assert (lab.run("poll"), lab.run("drift")) == ("", "")
        return Drift.objects.filter(kind="open_partition").exists()

    account = account_under(lab, "root")
    below = account_under(lab, account)
    with lab.partition(AllowAccounts=account) as name:
        astro.partitions.create(cluster=lab.cluster, name=name, account=account)
        lab.until(memberships.add_member(astro, people.coordinator, member.user), "active", "access")
        lab.as_admin(f"sacctmgr -i add user {member.name} account={below}")
        assert not is_called_open()

        stranger = old_account(lab, below)
        eventually(lambda: slurm_admits(lab, stranger, below, "batch"))
        gets_in = slurm_admits(lab, stranger, below, name)
        assert is_called_open() == gets_in == is_at_least(version_of(lab.sandbox), (23, 2))
        assert (f"It also admits {below}." in as_user(people.admin).get("/clusters/").text) == gets_in

        lab.as_admin(f"sacctmgr -i modify account {below} set parent=root")
        eventually(lambda: not slurm_admits(lab, stranger, below, name))
        assert not is_called_open()


@pytest.mark.several_users
def test_removing_a_strangers_default_account_leaves_them_their_own_lab(lab, astro, people, as_user):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    stranger, own = old_account(lab, "astro"), account_under(lab, "root")
    lab.as_admin(f"sacctmgr -i add user {stranger} account=general,{own}")
    lab.as_admin(f"sacctmgr -i modify user {stranger} set DefaultAccount=astro")
    assert (lab.run("poll"), lab.run("drift")) == ("", "")

    as_user(people.admin).post("/clusters/", {"fix": Drift.objects.get(name=stranger).pk})
    assert lab.run("drift") == ""
    assert lab.accounts_of(stranger) == {"general", own}
    assert not Drift.objects.filter(name=stranger).exists()
    job = lab.sh(stranger, "sbatch --parsable --hold --wrap=true")
    assert lab.as_admin(f"squeue -h -j {job} -o %a") == own


def test_history_names_the_files_that_jobs_wrote_where_sacct_has_them(lab, member):
    since, scheduler = timezone.now() - timedelta(seconds=5), operator_scheduler(lab.cluster)
    folder = lab.sh(member.name, "mkdir -p 'plain' '100%j'; pwd")
    for place, options in [("plain", "-o %x-%j.log -e %j.err"), ("plain", "-a 1-2"), ("100%j", "")]:
        lab.sh(member.name, f"cd '{place}'; sbatch --mem=10M {options} --wrap='echo $SLURM_JOB_ID'")

    def ended():
        reports = [one for one in scheduler.history_of([member.unix_name], since) if one.directory.startswith(folder)]
        return reports if [one.state for one in reports] == ["completed"] * 4 else None

    reports = lab.eventually(ended)
    in_queue = {one.id: (one.stdout_path, one.stderr_path) for one in scheduler.queue()}
    has_paths = is_at_least(version_of(lab.sandbox), (24, 5))
    for report in reports:
        assert lab.sh(member.name, 'cat "$1"', in_queue[report.id][0]) == report.raw_id
        assert (report.stdout_path, report.stderr_path) == (in_queue[report.id] if has_paths else ("", ""))


@pytest.mark.parametrize(
    "options",
    [
        "--tres-per-task=cpu:2",
        "--tres-bind=gres/gpu:closest --gres=gpu:1 -p gpu",
        "--export-file=/dev/null",
        "--power=level",
        "--segment=x",
        "--resv-ports=x",
        "--oom-kill-step",
        "--oom-kill-step=1",
        "--oom-kill-step=2",
        "--get-user-env=10L",
        "--requeue=expedite",
        "--mem-update=10@5",
        "--exclusive --oversubscribe",
        "--cpus-per-task=2 --cpus-per-gpu=2 --gres=gpu:1 -p gpu",
        "--ntasks-per-gpu=1 --ntasks-per-node=1 --gres=gpu:1 -p gpu",
        "--core-spec=1 --thread-spec=1",
        "--gres=gpu:1 --gpus-per-node=1 -p gpu",
    ],
)
def test_an_option_is_an_error_only_where_this_release_cannot_read_it(sandbox, options):
    script = f"#!/bin/bash\n#SBATCH {options}\ntrue\n"
    problems = slurm.read(script, Flavour(version_of(sandbox))).problems
    assert any(problem.severity == "error" for problem in problems) == (sbatch_reads(sandbox, script) is None)
