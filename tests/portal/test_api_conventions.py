import json
from io import StringIO

import pytest
from django.core.cache import cache
from django.core.management import call_command
from rest_framework.throttling import UserRateThrottle

from clusters.models import Partition
from portal.api.reference import SCHEMA_FILE
from tests.support import in_days


def test_the_committed_schema_is_the_codes_own(db):
    call_command("spectacular", "--format=openapi-json", "--validate", "--fail-on-warn", stdout=(written := StringIO()))
    assert json.loads(written.getvalue()) == json.loads(SCHEMA_FILE.read_text()), "see docs/development.md"


def test_the_reference_has_every_route_and_needs_no_other_host(client, db):
    page = client.get("/api/v1/docs/").text
    assert all(path in page for path in client.get("/api/v1/schema/").json()["paths"])
    assert "https://" not in page


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "nothing/", "", 404),
        ("GET", "jobs/?page=9", "", 404),
        ("GET", "jobs/?q=%00", "", 400),
        ("DELETE", "jobs/", "", 405),
        ("POST", "jobs", "{}", 400),
        ("DELETE", "files/content?cluster=lab&path=a", "", 400),
        ("POST", "jobs/", "{", 400),
        ("POST", "jobs/", "[]", 400),
        pytest.param("POST", "jobs/", "[" * 100000, 400, id="nested"),
        ("GET", "jobs/?state=runing", "", 400),
        ("GET", "interventions/", "", 403),
        ("GET", "files/entries/?cluster=lab&path=a", "", 503),
    ],
)
def test_every_error_has_one_shape(login, api, method, path, body, status):
    response = api(login.user).generic(method, f"/api/v1/{path}", body, "application/json")
    assert (response.status_code, set(response.json())) == (status, {"code", "detail", "fields"})


def test_one_persons_flood_is_throttled_and_nobody_elses(people, api, monkeypatch):
    cache.clear()
    monkeypatch.setattr(UserRateThrottle, "THROTTLE_RATES", {"user": "2/minute"})
    *_allowed, refused = (api(people.student).get("/api/v1/jobs/") for _request in range(3))
    assert (refused.status_code, refused.json()["code"], int(refused["Retry-After"]) <= 60) == (429, "throttled", True)
    assert api(people.teammate).get("/api/v1/jobs/").status_code == 200


def test_a_project_is_made_joined_questioned_and_renewed(cluster, people, api):
    Partition.objects.create(cluster=cluster, name="wet")
    staff, coordinator, student = api(people.admin), api(people.coordinator), api(people.student)
    project = {
        "slug": "bio",
        "name": "Biology",
        "coordinators": ["coordinator"],
        "partitions": [{"cluster": "lab", "name": "wet", "group": "bio"}],
    }
    assert staff.post("/api/v1/projects/", project).status_code == 201
    assert staff.put("/api/v1/projects/bio/", project | {"name": "Life"}).json()["partitions"][0]["group"] == "bio"

    asked = student.post("/api/v1/access-requests/", {"project": "bio", "reason": "Cells"}).json()
    path = f"/api/v1/access-requests/{asked['id']}/"
    coordinator.post(f"{path}remark/", {"text": "Which?"})
    assert [
        remark["is_question"] for remark in student.post(f"{path}remark/", {"text": "Yeast"}).json()["remarks"]
    ] == [True, False]
    member = coordinator.post(f"{path}approve/", {"ends_on": in_days(5)}).json()
    renewal = student.post(
        "/api/v1/renewals/", {"access_request": member["id"], "ends_on": in_days(50), "reason": "More"}
    ).json()
    coordinator.post(f"/api/v1/renewals/{renewal['id']}/approve/")
    found = coordinator.get("/api/v1/access-requests/?project=bio&state=approved").json()["results"]
    assert [row["ends_on"] for row in found] == [str(in_days(50))]
    assert coordinator.get("/api/v1/access-requests/?state=pending").json()["count"] == 0


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("jobs/", {"cluster": "a\0", "script": "true"}),
        ("projects/", {"slug": "a", "name": "A", "coordinators": ["a\0"], "partitions": []}),
        ("projects/", {"slug": "a", "name": "A", "coordinators": [], "partitions": [{"cluster": "a\0"}]}),
        ("interventions/", {"cluster": "lab", "action": "\ud800", "target": "1", "reason": "No"}),
    ],
)
def test_what_is_not_text_reaches_neither_the_database_nor_the_answer(cluster, people, api, path, body):
    response = api(people.admin).generic("POST", f"/api/v1/{path}", json.dumps(body), "application/json")
    assert (response.status_code, response.json()["code"]) == (400, "invalid")


def test_filters_mean_what_they_say(login, api):
    for state in ("running", "pending", "timeout"):
        login.jobs.create(cluster=login.cluster, state=state)
    login.cluster.queue.create(number=1, state="running", nodes=1, cpus=1, gpus=0, owner="teammate")
    counts = {"jobs/?state=running": 1, "jobs/?state=unfinished": 2, "jobs/?state=failed": 1, "jobs/?state=": 3}
    counts |= {"queue/?mine=false": 1, "queue/?mine=0": 1, "queue/?mine=1": 0}
    client = api(login.user)
    assert {path: client.get(f"/api/v1/{path}").json()["count"] for path in counts} == counts


def test_a_projects_short_name_follows_the_pages_rules(astro, people, api):
    staff, project = api(people.admin), {"name": "Other", "coordinators": [], "partitions": []}
    assert "slug" in staff.post("/api/v1/projects/", project | {"slug": "new"}).json()["fields"]
    assert "slug" in staff.put("/api/v1/projects/astro/", project | {"slug": "other"}).json()["fields"]


@pytest.mark.parametrize(("body", "supervisor"), [({}, "new"), ({"supervisor": "lecturer"}, "lecturer")])
def test_staff_settle_an_unlisted_professor(application, people, api, body, supervisor):
    application.supervisor, application.unlisted_name, application.unlisted_email = None, "New", "new@example.org"
    application.save()
    answer = api(people.admin).post(f"/api/v1/account-requests/{application.pk}/professor/", body)
    assert answer.json()["supervisor"] == supervisor
