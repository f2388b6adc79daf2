from datetime import UTC, date, datetime

import pytest
from django.utils import timezone

from accounts.models import Mail, User
from allocations.models import Capacity, Check, Ledger
from allocations.reports import monthly
from clusters.models import Cluster
from tests.ledger import HOUR, enter, record

DAY = int(datetime(2026, 3, 10, tzinfo=UTC).timestamp())
MARCH = {"start": "2026-03-01", "end": "2026-03-12"}


@pytest.fixture
def march(login, cluster):
    Capacity.objects.create(cluster=cluster, since=date(2026, 3, 10), cpus=10, gpus=2)
    Capacity.objects.create(cluster=cluster, since=date(2026, 3, 11), cpus=20, gpus=2)
    enter(
        cluster,
        record(DAY - 48 * HOUR, cpus=1),
        record(DAY, 36 * HOUR, cpus=10, gpus=1, eligible=DAY - 2 * HOUR, state="timeout"),
        *(record(DAY + 50 * HOUR, cpus=16, eligible=DAY + 50 * HOUR - wait) for wait in (10, 20)),
        record(DAY + 50 * HOUR, cpus=1, gpus=None, node_list="gpu01", owner="teammate"),
    )


def test_staff_get_use_against_the_capacity_of_each_day_with_waits_and_outcomes(march, people, api):
    [found] = api(people.admin).get("/api/v1/utilisation/", MARCH).json()["results"]
    assert [list(load.values()) for load in found["loads"]] == [
        ["2026-03-10", 240, 240, 24, 48],
        ["2026-03-11", 120, 480, 12, 48],
        ["2026-03-12", 33, 480, None, 0],
    ]
    assert list(found["waits"][1].values()) == ["batch", 9, 32, 3, 2410, 60, 6 * HOUR]
    assert [list(outcome.values()) for outcome in found["outcomes"]] == [["completed", 4, 34], ["timeout", 1, 360]]


@pytest.mark.parametrize("table", ["loads", "waits", "outcomes"])
def test_each_of_them_is_a_csv_too(march, people, as_user, table):
    lines = as_user(people.admin).get("/usage/utilisation/", MARCH | {"csv": table}).getvalue().splitlines()
    assert (len(lines) > 2, lines[1].startswith(b'"lab",')) == (True, True)


@pytest.mark.parametrize(("start", "hours"), [("2026-01-01", "394"), ("2025-03-11", "241"), ("2024-02-29", None)])
def test_the_yearly_report_has_twelve_months_from_any_day(march, people, as_user, start, hours):
    page = as_user(people.admin).get("/usage/year/", {"start": start})
    totals = page.context["totals"]
    assert (totals.columns["cores"].total if totals.groups else None) == hours
    assert ("Waiting times" in page.text) == bool(hours)


def test_staff_are_shown_a_difference_from_the_scheduler(march, cluster, people, as_user):
    admin, yesterday = as_user(people.admin), timezone.localdate() - timezone.timedelta(days=1)
    check = Check.objects.create(cluster=cluster, day=yesterday, by_scheduler=5, by_ledger=5)
    assert "Usage differs" not in admin.get("/console/health/").text
    Check.objects.filter(pk=check.pk).update(by_scheduler=4)
    assert ("Usage differs" in admin.get("/console/health/").text, "Differs" in admin.get("/usage/ledger/").text) == (
        True,
        True,
    )


@pytest.fixture
def april(march, monkeypatch):
    monkeypatch.setattr("allocations.ledger.days.site_today", lambda: date(2026, 4, 2))
    User.objects.update(last_login=timezone.now())


def test_a_supervisor_whose_group_ran_jobs_is_mailed_once(april, people):
    for _again in range(2):
        monthly.send_due()
    mail = Mail.objects.get()
    assert (mail.recipient, mail.subject) == (people.professor.email, "Your group's usage in March 2026")
    assert "Core-hours: 394\nGPU-hours: ≥ 36\n" in mail.body
    assert "(teammate). Core-hours: 1; GPU-hours: unknown\n" in mail.body


@pytest.mark.parametrize("reason", ["turned off", "never signed in", "the month is not all read"])
def test_the_monthly_mail_is_held_back(april, people, as_user, reason):
    if reason == "turned off":
        as_user(people.professor).post("/usage/monthly-mail/", {"off": ""})
    elif reason == "never signed in":
        User.objects.update(last_login=None)
    else:
        Ledger.objects.update(read_from=DAY, has_whole_past=False)
    monthly.send_due()
    assert not Mail.objects.exists()


def test_a_cluster_that_a_group_does_not_use_does_not_hold_its_mail_back(april):
    other = Cluster.objects.create(slug="other", name="Other", host="127.0.0.1", operator="portal")
    Ledger.objects.create(cluster=other, read_from=0, read_until=0)
    monthly.send_due()
    assert Mail.objects.count() == 1


def test_an_outcome_opens_to_its_own_runs_alone(march, people, as_user):
    def listed(state):
        return len(as_user(people.admin).get(f"/usage/jobs/?start=2026-03-01&state={state}").context["runs"])

    assert (listed("timeout"), listed("failed")) == (1, 0)
