"""Nobody sees more than Slurm would show them."""

import re
from contextlib import contextmanager

import pytest

from accounts.models import Membership
from clusters.connections import shell_of
from clusters.models import Cluster
from clusters.schedulers.slurm.naming import Naming
from clusters.setup import diagnosis
from jobs.detail.wait_reasons import explain

pytestmark = pytest.mark.several_users

STANDING = ["running", "suspended", "requeued-held", "shards", "gpu", "never-starts"]


def listed(client):
    return {entry["name"] for entry in client.get("/api/v1/queue/?limit=200").json()["results"]}


def named_on(client, path):
    return set(re.findall(r"sample-[a-z-]+", client.get(path).text))


@contextmanager
def private(lab, kinds):
    def change(text):
        return re.sub(r"(?m)^PrivateData=.*", f"PrivateData={kinds}" if kinds else "", text)

    try:
        with lab.rewritten(lab.sandbox.layout.root / "etc/slurm.conf", change):
            lab.as_admin("scontrol reconfigure")
            lab.eventually(lambda: not lab.run("poll"))
            yield
    finally:
        lab.as_admin("scontrol reconfigure")


@contextmanager
def operator_without_level(lab):
    def set_level(level):
        lab.as_admin(f"sacctmgr -i modify user portal set AdminLevel={level}")
        lab.eventually(lambda: bool(lab.sh("portal", "squeue -h")) == (level != "None"))

    try:
        set_level("None")
        yield
    finally:
        set_level("Operator")


def test_each_person_sees_the_jobs_that_squeue_shows_them(lab, as_user, people):
    names = ["site_admin", "astro02", "astro01", "head_genomics", "head_physics", "head_chem", "no_association"]
    clients = {name: as_user(lab.login_of(name).user) for name in names}
    assert not lab.run("poll")
    assert listed(as_user(people.admin)) == {f"sample-{name}" for name in STANDING}
    assert listed(as_user(people.student)) == set()
    for name, client in clients.items():
        by_slurm = set(lab.sh(name, "squeue -ah -o %j").split())
        assert listed(client) == named_on(client, "/queue/") == by_slurm, name
        assert named_on(client, "/queue/?q=sample") == by_slurm, name
        page = client.get("/queue/").context
        assert page["running"] + page["waiting"] == page["page"].paginator.count == len(by_slurm), name


def test_no_page_names_or_counts_a_private_job(lab, as_user, people):
    login = lab.login_of("astro01")
    assert not lab.run("poll")
    node = lab.cluster.nodes.get(name="cn01").get_absolute_url()
    for path in ["/nodes/", node, "/queue/"]:
        assert "astro02" in as_user(people.admin).get(path).text, path
        text = as_user(login.user).get(path).text
        assert not re.search(r"astro02|neuro0|polymers02|optics02|sample-", text), path
    for path in ["/", "/partitions/"]:
        assert re.search(r"[1-9] running", as_user(people.admin).get(path).text), path
        assert set(re.findall(r"(\d+) running, (\d+) pending", as_user(login.user).get(path).text)) == {("0", "0")}


def test_a_refresh_does_not_tell_that_someone_else_has_submitted(lab, as_user):
    client = as_user(lab.login_of("astro02").user)
    assert not lab.run("poll")
    tag = client.get("/queue/").context["tag"]
    lab.sh("astro01", "sbatch -H -p astro --wrap=true")
    assert not lab.run("poll")
    assert client.get("/queue/").context["tag"] == tag


def test_those_who_are_ahead_are_not_counted(lab):
    job = lab.until(lab.submit(lab.login_of("astro01"), "#SBATCH -p batch --begin=now+1hour\ntrue"), "pending", "poll")
    assert lab.cluster.queue.filter(state="pending", partition="batch").exclude(owner="astro01").exists()
    job.cluster.refresh_from_db()
    for job.reason in ("Priority", "Resources", "Dependency"):
        job.dependency = f"afterok:{lab.id_of('sample-running')}"
        wait = explain(job)
        assert not wait.jobs
        assert not re.search(r"\d", wait.words)


def test_supervisors_and_coordinators_see_their_own_people(lab, as_user, people, astro):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    member, _outsider = lab.login_of("astro02"), lab.login_of("neuro01")
    Membership.objects.create(project=astro, user=member.user, state="active")
    assert not lab.run("poll")
    assert listed(as_user(people.professor)) == {"sample-running", "sample-suspended"}
    assert listed(as_user(people.coordinator)) == {"sample-running"}
    assert listed(as_user(people.other_professor)) == listed(as_user(people.other_coordinator)) == set()


def test_a_change_of_the_setting_is_followed(lab, as_user, people):
    client = as_user(people.student)
    with private(lab, ""):
        assert len(named_on(client, "/queue/")) == len(STANDING)
        assert Cluster.objects.get().privacy["usage"], "slurmdbd has a list of its own"
    lab.eventually(lambda: not lab.run("poll"))
    assert not named_on(client, "/queue/")


def test_private_nodes_and_partitions(lab, as_user, people):
    login = lab.login_of("gpu_only")
    client = as_user(login.user)
    with private(lab, "nodes,partitions"):
        assert not lab.run("catalog")
        assert "gpu01" not in lab.sandbox.run(login.name, "scontrol", "show", "nodes").stdout
        node = lab.cluster.nodes.get(name="gpu01").get_absolute_url()
        for path in ["/nodes/", node, f"/api/v1/openings/?cluster={lab.cluster.slug}"]:
            assert client.get(path).status_code == 403, path
        assert as_user(people.admin).get(node).status_code == 200
        page = client.get("/partitions/").text
        assert "cores free" not in page
        assert ">gpu<" in page
        assert ">prio<" not in page
        assert Naming(shell_of(login)).host_of("gpu01") == "gpu01"

        def composer(script, action="type"):
            said = client.post(f"/jobs/new/{lab.cluster.slug}/edit/", {"script": script, "action": action})
            return said.json()["report"]

        assert not re.search("a100|v100| free", client.get("/jobs/new/").text)
        assert "a100" in as_user(lab.login_of("site_admin").user).get("/jobs/new/").text
        assert "Error" not in composer("#!/bin/bash\n#SBATCH -p gpu -t 5 --gres=gpu:unheard:1\ntrue\n")
        assert "would refuse" in composer("#!/bin/bash\n#SBATCH -p gpu -t 5 --gres=gpu:v100:9\ntrue\n", "check")

        lab.as_admin("scontrol update nodename=gpu01 state=drain reason=fan")
        try:
            assert not lab.run("poll")
            report = composer("#!/bin/bash\n#SBATCH -p gpu -t 5 --gres=gpu:a100:1\ntrue\n", "check")
        finally:
            lab.as_admin("scontrol update nodename=gpu01 state=resume")
        assert ("submit it to wait" in report, "gpu01" in report) == (True, False)


def test_a_private_reservation_is_announced_to_staff_only(lab, as_user, people):
    window = "StartTime=now+90days Duration=60 Nodes=cn02 Users=root Flags=MAINT"
    lab.as_admin(f"scontrol create reservation ReservationName=rewiring {window}")
    try:
        assert not lab.run("poll")
        assert not lab.run("catalog")
        assert "rewiring" not in lab.sh("astro01", "scontrol show reservation")
    finally:
        lab.as_admin("scontrol delete ReservationName=rewiring")
    for path in ["/", lab.cluster.nodes.get(name="cn02").get_absolute_url(), "/api/v1/announcements/"]:
        assert "rewiring" not in as_user(people.student).get(path).text, path
    assert "rewiring" in as_user(people.admin).get("/").text


def test_an_operator_that_cannot_see_the_queue_is_a_fault_and_changes_no_job(lab, as_user, people):
    job = lab.until(lab.submit(lab.login_of("astro01"), "#SBATCH -p batch\nsleep 300"), "running", "poll")
    with operator_without_level(lab):
        for routine in ("follow", "poll", "follow"):
            assert "cannot see the queue" in lab.run(routine)
        job.refresh_from_db()
        assert job.state == "running"
        page = as_user(people.admin).get("/queue/").text
        assert "cannot see the queue" in page
        assert "sample-running" in page
        faults = [finding for finding in diagnosis.examine(lab.cluster) if finding.link == "AdminLevel=None"]
        assert [finding.level for finding in faults] == ["FAILED", "FAILED"]
        assert faults[0].remedy == "To change it: sacctmgr -i modify user portal set AdminLevel=Operator"
    assert not lab.run("follow")
    assert not lab.run("poll")


def test_one_login_for_everyone_needs_no_level(lab):
    lab.configure(identity="shared")
    with operator_without_level(lab):
        assert not lab.run("poll")
    assert not lab.cluster.queue.exists()


def test_the_queue_is_read_and_stays_private_while_accounting_is_down(lab, as_user, people):
    with lab.stopped("slurmdbd"):
        assert not lab.run("poll")
    assert listed(as_user(people.admin))
    assert not listed(as_user(people.student))


def test_the_connection_page_lists_the_settings_and_their_lines(lab, as_user, people):
    page = as_user(people.admin).post(f"/clusters/{lab.cluster.slug}/connection/", {"check": "1"})
    found = {finding.link: finding.remedy for finding in page.context["findings"] if finding.is_setting}
    assert found["PrivateData=jobs (slurm.conf)"].endswith("PrivateData=accounts,reservations,usage,users")
    assert "in slurmdbd.conf" in found["PrivateData=usage (slurmdbd.conf)"]
    assert "JobSubmitPlugins=lua" in found
    assert any(line.endswith(",gres/gpu") for line in found.values())
    assert "People see and count only their own jobs" in page.text


def test_a_qos_that_overrides_a_block_is_named_until_its_line_is_run(lab):
    def remedies():
        return [finding.remedy for finding in diagnosis.examine(lab.cluster) if finding.link.startswith("QOS wide")]

    lab.as_admin("sacctmgr -i add qos wide GrpSubmitJobs=9 MaxSubmitJobsPerUser=5")
    try:
        [remedy] = remedies()
        lab.as_admin(remedy.removeprefix("To change it: "))
        assert not remedies()
    finally:
        lab.as_admin("sacctmgr -i delete qos wide")
