"""The composer, "Where can I run now" and a waiting job's page, for people with the site's own associations."""

import re

import pytest

from clusters.models import Catalog, Login
from clusters.ssh import SshShell
from jobs.composer.context import ComposerContext
from jobs.composer.openings import openings
from jobs.detail import scratch_fetching
from jobs.detail.scratch import Record

pytestmark = pytest.mark.several_users


@pytest.fixture
def person(lab, client):
    """Gives their login as it is after both polls, and signs them in."""

    def person(name):
        login = lab.login_of(name)
        assert (lab.run("poll"), lab.run("catalog")) == ("", "")
        client.force_login(login.user)
        return Login.objects.get(pk=login.pk)

    return person


@pytest.fixture
def problems(lab, client):
    def problems(options):
        form = {"script": f"#!/bin/bash\n#SBATCH {options}\n", "action": "type", "target": ""}
        editor = client.post(f"/jobs/new/{lab.cluster.slug}/edit/", form).context["editor"]
        return [(problem["message"], problem["fix"]) for problem in editor.problems()]

    return problems


def open_now(login):
    return {name for opening in openings(ComposerContext(login))[1] for name in opening.partitions}


def test_each_partition_has_the_qos_of_its_own_association(person, problems):
    person("per_partition")
    assert problems("-p batch -q cpuqos") == problems("-p gpu -q gpuqos") == []
    assert problems("-p batch -q gpuqos") == [
        ("You cannot use the QOS “gpuqos” with this account and partition.", "Use cpuqos")
    ]
    # That QOS's 12 hours replace the 4 hours of the account.
    assert problems("-p gpu -t 10:00:00") == []
    assert "at most 4 h" in problems("-p batch -t 10:00:00")[0][0]


def test_only_partitions_with_an_association_are_offered(person):
    assert open_now(person("gpu_only")) == {"gpu"}


def test_a_partition_is_offered_only_to_those_who_have_a_qos_that_it_allows(person, problems):
    assert "prio" not in open_now(person("optics01"))
    assert problems("-p prio") == [("prio does not take your jobs.", "Use batch")]

    assert "prio" in open_now(person("has_premium"))
    assert problems("-p prio") == [("On prio your job needs the QOS premium.", "Use premium")]
    assert problems("-p prio -q premium") == []


def test_limits_of_parent_accounts_are_errors(person, problems):
    person("optics01")
    never = "Slurm would accept this job, and never start it."
    assert problems("-p batch -t 2-0") == [
        (f"The account optics allows a time limit of at most 1 d. {never}", "Request the maximum")
    ]
    assert problems("-p batch -n 65")[0][0] == f"The account optics allows at most 64 cores. {never}"
    assert problems("-p batch -n 64 -t 1-0") == []


def test_each_person_is_shown_their_own_longest_job_and_closed_partitions(lab, person, as_user):
    def cards(login):
        page = as_user(login.user).get("/partitions/").text.replace("\N{NO-BREAK SPACE}", " ")
        return dict(re.findall(r'<h2 class="mono">(\w+)</h2>(.*?)</section>', page, re.S))

    with_own_qos = lab.login_of("per_partition")
    theirs, others = cards(person("polymers02")), cards(with_own_qos)
    assert "<dd>20 min</dd>" in theirs["debug"]
    assert "<dd>4 h</dd>" in theirs["gpu"]
    assert "<dd>12 h</dd>" in others["gpu"]
    assert [name for name, card in theirs.items() if "Not open to you" in card] == ["astro", "prio"]


@pytest.mark.parametrize("options", ["-p debug", "-p prio -q premium"])
def test_a_fetch_from_scratch_runs_wherever_its_job_did(lab, person, options):
    login = person("has_premium")
    job = lab.until(lab.submit(login, f"#SBATCH {options} -t 1\nmkdir -p left"), "completed", "follow")
    home = "/home/has_premium"
    record = Record(f"{job.scheduler_id}-cn03", "", 0, home=home, node="cn03", folder=f"{home}/left")
    fetch = scratch_fetching.fetch(job, record)
    lab.send()
    lab.until(fetch, "completed", "follow")
    assert record.fetched_to in lab.sh("has_premium", "ls -d ~/scratch.kept-*")


def test_a_job_over_an_inherited_limit_is_told_that_it_will_never_start(lab, person, client):
    login = person("polymers02")
    from_shell = login.jobs.get(name="sample-never-starts")
    from_portal = lab.until(lab.submit(login, "#SBATCH -p batch -t 5:00:00\ntrue"), "pending", "poll")

    for job in (from_shell, from_portal):
        wait = client.get(job.get_absolute_url()).context["wait"]
        assert wait.words.startswith("It will never start as it is.")
        assert (wait.words.endswith("polymers allows a time limit of at most 4 h."), wait.jobs) == (True, ())


def test_a_limit_that_sibling_accounts_share_is_a_warning_while_it_is_reached(lab, person, problems):
    lab.sh("neuro03", "sbatch -p batch -n 30 -o /dev/null --wrap 'sleep 300'")
    lab.eventually(lambda: lab.as_admin("squeue -h -u neuro03 -o %t") == "R")
    person("genomics03")
    # Though users and accounts are private, Slurm shows a person the accounts above theirs.
    assert "life|cpu=48" in lab.sh("genomics03", "sacctmgr -nP show assoc format=Account,GrpTRES").split()
    assert problems("-p batch -n 20") == [
        (
            "The account life allows all its jobs together at most 48 cores at a time. "
            "For now, this job would stay pending.",
            "",
        )
    ]


def test_what_is_spent_of_a_budget_is_read_from_the_controller(lab):
    lab.run("catalog")
    neuro = next(account for account in Catalog.objects.get().accounts if account["name"] == "neuro")
    assert (neuro["parent"], neuro["limits"], list(neuro["spent"])) == (
        "life",
        {"GrpTRESMins": {"cpu": 60000}},
        ["cpu"],
    )


def test_the_polls_run_no_more_commands_for_more_people_and_associations(lab, monkeypatch):
    commands = []
    monkeypatch.setattr(SshShell, "run", lambda *args, run=SshShell.run: commands.append(args[1]) or run(*args))

    def count():
        commands.clear()
        assert (lab.run("poll"), lab.run("catalog")) == ("", "")
        return len(commands)

    lab.login_of("optics03")
    count()
    before = count()
    for name in ("per_partition", "two_labs", "astro_in_batch", "course02", "genomics04"):
        lab.login_of(lab.twin_of(name))
    count()

    assert count() == before
    assert Login.objects.exclude(accounts={}).count() == 6


def test_a_person_at_their_limit_of_jobs_can_run_nowhere_now(lab, person):
    assert "batch" in open_now(login := person("course03"))
    lab.sh("course03", "sbatch -p batch -t 5 -a 1-2 -o /dev/null --wrap 'sleep 300'")
    lab.eventually(lambda: lab.as_admin("squeue -h -u course03 -o %t").split() == ["R", "R"])
    lab.run("poll")
    assert open_now(Login.objects.get(pk=login.pk)) == set()
