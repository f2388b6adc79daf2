import pytest

from accounts.models import AuditEvent, Site
from portal.branding import logos
from tests.portal.site.conftest import picture

EVERY = {"name": "every", "type": "integer", "default": 5}
SNIPPET = {"cluster": "lab", "slug": "log", "title": "Log", "apply": "a", "restore": "b", "parameters": [EVERY]}
RECORDS = {
    "announcements": ({"text": "No power"}, {"text": "Power is back"}),
    "sizes": ({"cluster": "lab", "name": "small", "partition": "gpu", "cpus": 2, "memory_mib": 9}, {"cpus": 3}),
    "snippets": (SNIPPET, {"title": "Logging"}),
    "templates": ({"cluster": "lab", "name": "Hello", "script": "echo 1\n"}, {"script": "echo 2\n"}),
}


def test_the_site_is_changed_by_the_keys_that_are_sent(people, api, client):
    staff, logo = api(people.admin), logos.as_data_url(picture(), "image/png")
    staff.put("/api/v1/site/", {"name": "Ours", "logo": logo})
    staff.put("/api/v1/site/", {"remind_days": 1})
    site = staff.get("/api/v1/site/").json()
    assert (site["name"], site["logo"], site["remind_days"]) == ("Ours", logo, 1)
    assert staff.put("/api/v1/site/", site).json() == site
    assert client.get("/logo").content == picture()
    assert AuditEvent.objects.filter(subject_id="accounts.site:1", actor=people.admin).count() == 2


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"escalate_days": 2}, "remind_days"),
        ({"account_days": 10**9}, "account_days"),
        ({"accent": "red;}"}, "accent"),
        ({"name": "Two\nlines"}, "name"),
        ({"logo": "/etc/logo.png"}, "logo"),
        ({"logo": logos.as_data_url(b"text", "image/png")}, "logo"),
    ],
)
def test_a_wrong_value_is_named(people, api, body, field):
    answer = api(people.admin).put("/api/v1/site/", body)
    assert (answer.status_code, list(answer.json()["fields"]), Site.objects.exists()) == (400, [field], False)


@pytest.mark.parametrize("kind", RECORDS)
def test_a_record_is_added_changed_and_deleted(people, cluster, api, kind):
    staff, (new, change) = api(people.admin), RECORDS[kind]
    added = staff.post(f"/api/v1/site/{kind}/", new)
    assert (added.status_code, added.json().items() >= new.items()) == (201, True)
    path = f"/api/v1/site/{kind}/{added.json()['id']}/"
    staff.put(path, change)
    assert staff.get(f"/api/v1/site/{kind}/").json()["results"] == [added.json() | change]
    assert (staff.delete(path).status_code, staff.get(path).status_code) == (204, 404)
    assert AuditEvent.objects.filter(action__startswith="record.", actor=people.admin).count() == 3


@pytest.mark.parametrize("wrong", [{"name": "$(x)"}, {"default": "many"}, {"type": "choice"}, {"unknown": 1}])
def test_parameters_are_checked_as_in_a_site_file(people, cluster, api, wrong):
    answer = api(people.admin).post("/api/v1/site/snippets/", SNIPPET | {"parameters": [EVERY | wrong]})
    assert (answer.status_code, list(answer.json()["fields"])) == (400, ["parameters"])
