"""query_other_jobs, and the other settings that change what the portal can do."""

from clusters.connections import operator_scheduler
from clusters.setup import diagnosis
from tests.pbs.conftest import live_only


def listed(client):
    return {entry["name"] for entry in client.get("/api/v1/queue/").json()["results"]}


def test_private_jobs_are_shown_as_qstat_shows_them(pbs, member, as_user, people):
    other = pbs.admit("user01")
    for login in (member, other):
        assert not pbs.typed_by(login, 'qsub -h -N "of-$1" -- /bin/true', login.name).status
    assert not pbs.run("poll")
    assert listed(as_user(member.user)) == {"of-user01", "of-user02"}

    pbs.as_admin("qmgr -c 'set server query_other_jobs = False'")
    assert not pbs.run("poll")
    assert "of-user01" not in pbs.typed_by(member, "qstat").text
    assert listed(as_user(member.user)) == {"of-user02"}
    assert listed(as_user(people.coordinator)) == set()
    assert listed(as_user(people.admin)) == {"of-user01", "of-user02"}


@live_only
def test_an_operator_without_rights_is_a_fault_that_doctor_names(pbs, member):
    job = pbs.until(pbs.submit(member, "#PBS -h\ntrue"), "held", "poll")
    pbs.as_admin("qmgr -c 'set server query_other_jobs = False' && qmgr -c 'set server operators -= portal@*'")
    try:
        assert "Add it to the server's operators" in pbs.run("follow")
        assert "cannot see the queue" in pbs.run("poll")
        failures = [finding.remedy for finding in diagnosis.examine(pbs.cluster) if finding.level == "FAILED"]
        assert any("set server operators += portal@" in remedy for remedy in failures)
    finally:
        pbs.as_admin("qmgr -c 'set server operators += portal@*'")
    job.refresh_from_db()
    assert job.state == "held"
    assert not pbs.run("poll")


def test_each_setting_is_listed_until_its_line_is_run(pbs):
    pbs.as_admin("qmgr -c 'set server query_other_jobs = False' && qmgr -c 'set server job_history_enable = False'")
    pbs.as_admin("qmgr -c 'set queue proj_alpha acl_user_enable = False'")
    settings = operator_scheduler(pbs.cluster).site_settings("portal")
    for setting in settings:
        pbs.as_admin(setting.line)
    assert {setting.effect for setting in settings} == {"private_jobs", "no_history", "idle_list"}
    assert not operator_scheduler(pbs.cluster).site_settings("portal")
