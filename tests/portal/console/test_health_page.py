from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from clusters import routines
from clusters.models import Routine
from clusters.setup.diagnosis import Finding, Level
from portal.models import Backup, Checkup, Pulse, Worker
from portal.ops import checkups, doctor, workers
from portal.ops.status import ROUTINES, Status

PAGE = "/console/health/"


def ago(**span):
    return timezone.now() - timedelta(**span)


def concerns():
    return [concern.code for concern in Status().concerns]


@pytest.fixture
def healthy(cluster):
    Pulse.objects.create(sender=Pulse.BEAT, at=timezone.now())
    workers.report("portal01", timezone.now())
    Backup.objects.create(path="/backups/portal.tar.gz", size=1)
    cluster.routines.create(name=Routine.POLL, succeeded_at=timezone.now())
    assert concerns() == []


def test_a_worker_runs_the_check_and_the_page_shows_that_and_then_what_it_found(healthy, people, as_user, api):
    staff = as_user(people.admin)
    assert "waiting for a worker" in staff.post(PAGE, follow=True).text
    assert api(people.admin).post("/api/v1/health/check/").json()["id"] == Checkup.objects.get().pk
    checkups.run_if_due()
    page = staff.get(PAGE)
    assert "waiting for a worker" not in page.text
    levels = {finding["subject"]: finding["level"] for finding in page.context["findings"]}
    assert (levels["Database"], levels["lab: SSH as the operator"]) == ("ok", "failed")
    assert concerns() == ["checkup"]
    status = api(people.admin).get("/api/v1/health/status/").json()
    assert (len(status["checkup"]["findings"]), status["next_checkup"]) == (len(levels), None)


def test_a_check_outlives_its_worker_and_an_error_and_only_the_last_is_kept(people, as_user, monkeypatch):
    def findings():
        yield Finding(Level.OK, "Redis", "redis://:hunter2@localhost")
        checkups.run_if_due()  # A second worker leaves it alone.
        assert "1 result so far" in as_user(people.admin).get(PAGE).text
        raise RuntimeError("private")

    monkeypatch.setattr(doctor, "findings", findings)
    Checkup.objects.create(due_at=None, finished_at=ago(days=1))
    Checkup.objects.create(language="en", started_at=ago(minutes=4), due_at=ago(minutes=1))
    checkups.run_if_due()
    found = Checkup.objects.get().findings
    assert [finding["level"] for finding in found] == ["ok", "failed"]
    assert "hunter2" not in str(found)
    assert "private" not in str(found)


def test_a_silent_beat_is_told_from_a_missing_worker(healthy):
    Pulse.objects.update(at=ago(minutes=2))
    assert concerns() == ["beat"]
    Worker.objects.update(seen_at=ago(minutes=2))
    assert concerns() == ["workers"]


def test_each_poll_shows_its_error_and_a_cluster_is_one_concern(healthy, cluster, people, as_user):
    cluster.routines.create(name=Routine.ACCESS, error="sacctmgr is down", failures=1)
    cluster.routines.create(
        name=Routine.DRIFT, succeeded_at=ago(hours=1), due_at=ago(minutes=9), leased_until=ago(hours=1)
    )
    assert [poll.state for poll in Status().polls] == ["ok", "failing", "late"]
    assert "sacctmgr is down" in as_user(people.admin).get(PAGE).text
    assert concerns() == []
    cluster.routines.update(error="No route", failures=5)
    assert [concern.words for concern in Status().concerns] == ["Lab cannot be polled."]


def test_a_backup_is_recorded_and_so_is_one_that_fails(transactional_db, people, as_user, tmp_path):
    def page():
        return as_user(people.admin).get(PAGE).text

    assert "No backup has been recorded" in page()
    call_command("backup", tmp_path / "portal.tar.gz", stdout=StringIO())
    assert Status().last_backup.size == (tmp_path / "portal.tar.gz").stat().st_size
    assert "backup" not in concerns()
    Backup.objects.update(at=ago(days=9))
    assert "over a week old" in page()
    with pytest.raises(CommandError):
        call_command("backup", tmp_path / "absent/portal.tar.gz")
    for words in ("The last backup failed", "in a folder that exists", f"{tmp_path}/portal.tar.gz"):
        assert words in page()


def test_home_tells_staff_alone_what_needs_them(healthy, people, as_user):
    assert "are in order" in as_user(people.admin).get("/").text
    Backup.objects.all().delete()
    assert ["No backup" in as_user(person).get("/").text for person in (people.admin, people.student)] == [True, False]


def test_every_routine_has_a_title():
    assert ROUTINES.keys() == routines._registry.keys()
