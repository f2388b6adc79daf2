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
        ("POST", "jobs/", "{", 400),
        ("POST", "jobs/", "[]", 400),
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
