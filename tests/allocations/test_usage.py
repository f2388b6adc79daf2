import csv
import io
from datetime import date, timedelta

import pytest
from django.utils import timezone

from accounts.models import Membership, Project, User
from allocations.ledger import days
from allocations.reports.groupings import GROUPS
from allocations.reports.report import Report
from allocations.reports.totals import Totals
from clusters.models import Cluster
from tests.ledger import HOUR, enter, record


@pytest.fixture
def used(login, people):
    User.objects.filter(pk=people.teammate.pk).update(supervisor=people.other_professor, name="=1+1")
    noon = days.bounds(*[days.site_today() - days.DAY] * 2)[0] + 12 * HOUR
    on_gpus = {"partition": "astro", "account": "astro", "gpus": 1, "gpu_model": "a100", "name": "galaxies"}
    enter(login.cluster, record(noon, **on_gpus), record(noon, cpus=2), record(noon, owner="teammate", cpus=1))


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
def test_each_sees_only_what_concerns_them_and_each_figure_opens_to_its_runs(used, people, as_user, who, hours):
    client = as_user(getattr(people, who))
    for by in GROUPS:
        rows = client.get("/usage/", {"by": by}).context.get("rows", [])
        assert sum(int(row.figures[0]) for row in rows) == hours
        for row in rows:
            assert sum(run.cpus for run in client.get(row.link).context["runs"]) == int(row.figures[0])


def test_a_group_that_one_may_not_see_is_not_found(used, people, as_user, api):
    [row] = as_user(people.student).get("/usage/").context["rows"]
    assert as_user(people.teammate).get(row.link).status_code == 404
    [line] = api(people.student).get("/api/v1/usage/").json()["results"]
    answers = [
        api(user).get(f"/api/v1/runs/?group_id={line['group_id']}") for user in (people.student, people.teammate)
    ]
    assert (answers[0].json()["count"], answers[1].status_code) == (2, 404)


def test_where_jobs_are_private_a_supervisor_gets_no_names_from_an_unverified_login(used, people, as_user):
    Cluster.objects.update(privacy={"jobs": True, "usage": True})
    client = as_user(people.professor)
    for proof, is_shown in (("key", True), ("", False)):
        people.student.logins.update(origin="linked", proof=proof)
        assert ("galaxies" in client.get("/usage/jobs/").text) == is_shown
        assert len(client.get("/usage/jobs/?q=galax").context["runs"]) == is_shown


def test_where_others_jobs_are_hidden_their_names_are_neither_shown_nor_found(used, people, as_user, api):
    Cluster.objects.update(hides_others_jobs=True)
    for user, is_shown in ((people.student, True), (people.admin, True), (people.professor, False)):
        client = as_user(user)
        answers = [client.get("/usage/jobs/"), client.get("/usage/jobs/?csv"), api(user).get("/api/v1/runs/")]
        assert {b"galaxies" in answer.getvalue() for answer in answers} == {is_shown}
        assert bool(client.get("/usage/jobs/?q=galax").context["runs"]) == is_shown


@pytest.mark.parametrize(("is_private", "seen"), [(False, {"student", "teammate", "guest"}), (True, {"student"})])
def test_private_usage_is_shown_to_a_coordinator_for_members_only(login, astro, people, api, is_private, seen):
    Cluster.objects.update(privacy={"usage": is_private})
    Membership.objects.create(project=astro, user=people.student, state="revoked")
    Membership.objects.create(project=astro, user=people.teammate, state="pending")
    enter(login.cluster, *(record(owner=name, partition="astro") for name in ("student", "teammate", "guest")))
    assert {run["owner"] for run in api(people.coordinator).get("/api/v1/runs/").json()["results"]} == seen


def test_any_days_add_up_from_whole_months_and_the_days_at_either_end(cluster, people):
    first = date(2024, 1, 1)
    enter(cluster, record(days.bounds(first, first)[0], 200 * 24 * HOUR, cpus=1))
    for start, length in ((0, 31), (0, 30), (1, 30), (30, 31), (31, 29), (14, 100), (59, 1), (60, 122)):
        report = Report(people.admin, "month", first + start * days.DAY, first + (start + length - 1) * days.DAY)
        assert Totals(report).columns["cores"].seconds == length * 24 * HOUR


@pytest.mark.parametrize("ago", [29, 400])
@pytest.mark.parametrize("by", ["person", "supervisor", "project", "partition", "account", "gpu_model"])
def test_the_apis_pages_together_hold_the_whole_report(used, people, api, by, ago):
    client, query = api(people.admin), {"by": by, "start": timezone.localdate() - timedelta(days=ago)}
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


@pytest.mark.parametrize(("start", "is_valid"), [("0001-01-01", True), ("2026-02-01", True), ("2026-02-02", False)])
def test_the_page_and_the_api_take_the_same_periods(people, as_user, api, start, is_valid):
    query = f"?start={start}&end=2026-02-01"
    assert ("not be before the start" not in as_user(people.admin).get(f"/usage/{query}").text) == is_valid
    assert (api(people.admin).get(f"/api/v1/usage/{query}").status_code == 200) == is_valid
