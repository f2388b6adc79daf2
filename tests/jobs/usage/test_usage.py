import csv
import io
from datetime import UTC, datetime, timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from accounts.models import Project, User
from jobs.models import Job, Usage
from jobs.usage.counting import count_and_measure
from jobs.usage.totals import Totals

MIDNIGHT = datetime(2026, 3, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)


def test_time_is_split_at_midnight_and_counted_once_while_a_job_runs_on(login, make_job):
    login.cluster.keeps_history = False
    job = make_job(state="running", started_at=MIDNIGHT - HOUR, ended_at=None, gpus=1)
    login.cluster.routines.create(name="poll", succeeded_at=MIDNIGHT + HOUR)
    count_and_measure(login.cluster)
    Job.objects.update(state="completed", ended_at=MIDNIGHT + 2 * HOUR)
    Job.objects.create(
        parent=job,
        cluster=job.cluster,
        login=login,
        kind="run",
        state="unknown",
        cpus=4,
        started_at=MIDNIGHT,
        counted_until=MIDNIGHT + HOUR,
        ended_at=MIDNIGHT + HOUR,
    )
    for _again in range(2):
        count_and_measure(login.cluster)

    rows = Usage.objects.order_by("day").values_list("day__day", "core_seconds", "gpu_seconds")
    assert list(rows) == [(28, 4 * 3600, 3600), (1, 8 * 3600, 7200)]


@pytest.fixture
def used(login, people, make_job):
    login.cluster.keeps_history = False
    User.objects.filter(pk=people.teammate.pk).update(supervisor=people.other_professor, name="=1+1")
    make_job(partition="astro")
    make_job(cpus=2)
    make_job(user=people.teammate, cpus=1)
    count_and_measure(login.cluster)


@pytest.mark.parametrize(
    ("who", "hours"),
    [
        ("student", 6),
        ("teammate", 1),
        ("professor", 6),
        ("other_professor", 1),
        ("coordinator", 4),
        ("other_coordinator", 0),
        ("admin", 7),
    ],
)
@pytest.mark.parametrize("by", ["person", "supervisor", "project", "partition"])
def test_each_sees_only_what_concerns_them(used, people, as_user, who, hours, by):
    report = as_user(getattr(people, who)).get("/usage/", {"by": by}).context["report"]
    assert round(Totals(report).columns["cores"].seconds / 3600) == hours


@pytest.mark.parametrize("days", [29, 400])
@pytest.mark.parametrize("by", ["person", "supervisor", "project", "partition"])
def test_the_apis_pages_together_hold_the_whole_report(used, people, api, by, days):
    client, query = api(people.admin), {"by": by, "start": timezone.localdate() - timedelta(days=days)}
    whole = client.get("/api/v1/usage/", query).json()
    pages = [client.get("/api/v1/usage/", query | {"page_size": 1, "page": n + 1}) for n in range(whole["count"])]
    assert [line for page in pages for line in page.json()["results"]] == whole["results"]
    assert len({line["group"] for line in whole["results"]}) == 2
    assert round(sum(line["core_hours"] for line in whole["results"])) == 7


def test_the_api_names_what_has_no_project_and_refuses_a_backward_period(used, people, api):
    client = api(people.admin)
    groups = {line["group"] for line in client.get("/api/v1/usage/?by=project").json()["results"]}
    assert groups == {"No project", "Astrophysics (astro)"}
    assert list(client.get("/api/v1/usage/?start=2026-02-02&end=2026-02-01").json()["fields"]) == ["end"]


def test_the_csv_has_no_formula(used, people, as_user):
    start = timezone.localdate() - timedelta(days=400)
    text = as_user(people.other_professor).get("/usage/", {"csv": 1, "start": start}).getvalue().decode("utf-8-sig")
    heading, *rows = csv.reader(io.StringIO(text))
    assert (heading[0], {row[1] for row in rows}) == ("month", {"'=1+1 (teammate)"})


def test_the_acknowledgement_is_of_the_projects_whose_machines_one_used(used, people, as_user):
    Project.objects.update(acknowledgement="Grant 42")
    assert ["Grant 42" in as_user(user).get("/usage/").text for user in (people.student, people.teammate)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("query", [{"start": "x"}, {"end": "2000-01-01"}, {"by": "password"}])
def test_a_bad_period_is_named(people, as_user, query):
    assert "errorlist" in as_user(people.student).get("/usage/", query | {"csv": 1}).text


def test_time_counted_before_the_end_was_known_is_taken_back(login, make_job):
    make_job(state="running", started_at=MIDNIGHT - 2 * HOUR, ended_at=None)
    login.cluster.routines.create(name="poll", succeeded_at=MIDNIGHT + 5 * HOUR)
    count_and_measure(login.cluster)
    Job.objects.update(state="completed", ended_at=MIDNIGHT - HOUR)
    count_and_measure(login.cluster)
    assert list(Usage.objects.order_by("day").values_list("core_seconds", flat=True)) == [4 * 3600, 0]


@pytest.mark.parametrize(("state", "raw_state", "hours"), [("unknown", "", 1), ("timeout", "TIMEOUT", 20)])
def test_an_end_that_nobody_saw_is_no_later_than_the_time_limit(login, make_job, state, raw_state, hours):
    make_job(state=state, raw_state=raw_state, started_at=MIDNIGHT, ended_at=MIDNIGHT + 20 * HOUR, time_limit=3600)
    count_and_measure(login.cluster)
    assert Usage.objects.get().core_seconds == 4 * 3600 * hours


def test_tasks_that_were_left_running_end_with_their_array_and_are_refunded(make_job, login):
    login.cluster.keeps_history = False
    ended_at = timezone.now() - timedelta(minutes=50)
    array = make_job(state="cancelled", raw_state="CANCELLED", started_at=None, ended_at=ended_at)
    started_at, same = ended_at - timedelta(minutes=10), {"cluster": login.cluster, "login": login, "cpus": 2}
    task = array.children.create(kind="task", member="1", state="running", started_at=started_at, **same)
    login.cluster.routines.update_or_create(name="poll", defaults={"succeeded_at": timezone.now()})
    count_and_measure(login.cluster)
    assert sum(Usage.objects.values_list("core_seconds", flat=True)) >= 2 * 3600

    import_module("jobs.migrations.0002_end_tasks_of_cancelled_arrays").end_tasks(apps, None)
    count_and_measure(login.cluster)
    task.refresh_from_db()
    assert (task.state, sum(Usage.objects.values_list("core_seconds", flat=True))) == ("cancelled", 2 * 600)


@pytest.mark.parametrize(("start", "is_valid"), [("0001-01-01", True), ("2026-02-01", True), ("2026-02-02", False)])
def test_the_page_and_the_api_take_the_same_periods(people, as_user, api, start, is_valid):
    query = f"?start={start}&end=2026-02-01"
    assert ("not be before the start" not in as_user(people.admin).get(f"/usage/{query}").text) == is_valid
    assert (api(people.admin).get(f"/api/v1/usage/{query}").status_code == 200) == is_valid
