import pytest
from django.core.exceptions import ValidationError

from accounts.approvals import inbox, lifecycle, memberships
from accounts.models import AuditEvent, Project
from clusters.access.projects import rename
from portal.site_file import Load, SiteFileError, load_site
from tests.support import mail_to, subjects_to

TABLE = {"slug": "astro", "name": "Astrophysics", "partitions": [{"cluster": "lab", "name": "astro"}]}
BODY = {"slug": "astro", "name": "Astrophysics", "coordinators": ["coordinator"], "partitions": []}


@pytest.fixture
def stars(astro, cluster, people, api):
    load_site({"projects": [TABLE]})
    assert api(people.admin).post("/api/v1/projects/astro/rename/", {"slug": "stars"}).status_code == 200
    return Project.objects.get(slug="stars")


def test_renaming_is_audited_and_leaves_the_account_on_the_cluster(stars):
    assert AuditEvent.objects.get(action="project.saved").changes == {"slug": ["astro", "stars"]}
    assert stars.partitions.get().account == "astro"


def test_programs_that_use_the_old_short_name_keep_working_and_do_not_rename_it_back(stars, people, api):
    student, staff = api(people.student), api(people.admin)
    assert student.get("/api/v1/projects/astro/").json()["former_slugs"] == ["astro"]
    assert student.post("/api/v1/access-requests/", {"project": "astro", "reason": "?"}).json()["project"] == "stars"
    assert student.get("/api/v1/access-requests/?project=astro").json()["count"] == 1
    assert staff.put("/api/v1/projects/astro/", BODY).json()["slug"] == "stars"


def test_no_other_project_takes_the_old_short_name_but_its_own_can(stars, cluster, people, api):
    assert "still lead to Astrophysics" in api(people.admin).post("/api/v1/projects/", BODY).text
    for slug in ("astro", "stars", "new"):
        with pytest.raises(ValidationError):
            rename(Project.objects.get(slug="chem"), people.admin, slug=slug)
    rename(stars, people.admin, slug="astro")
    assert stars.slugs == ["astro", "stars"]


@pytest.mark.parametrize("overrule", [False, True])
@pytest.mark.parametrize("slug", ["astro", "stars"])
def test_a_site_file_finds_it_by_either_name_and_moves_nobody_to_another_account(stars, slug, overrule):
    load_site({"projects": [TABLE | {"slug": slug}]}, load := Load(overrule=overrule))
    assert (load.changed, len(load.kept)) == ([], slug == "astro")
    assert sorted(Project.objects.values_list("slug", flat=True)) == ["chem", "stars"]
    assert stars.partitions.get().account == "astro"


def test_a_site_file_cannot_name_it_twice(stars):
    with pytest.raises(SiteFileError, match=r"projects\[1\] names this project"):
        load_site({"projects": [TABLE, TABLE | {"slug": "stars"}]})


def test_handing_over_moves_the_open_requests_and_tells_both_people(astro, people, api):
    request = memberships.request_access(astro, people.student, "Stars")
    api(people.admin).post("/api/v1/projects/astro/hand-over/", {"coordinators": ["lecturer"]})
    assert [inbox.awaiting(person) for person in (people.coordinator, people.other_professor)] == [[], [request]]
    assert "1 request to this project is pending." in mail_to(people.other_professor.email)[0].body
    assert subjects_to(people.coordinator)[-1] == "You are no longer a coordinator of Astrophysics"


def test_a_suspended_coordinator_may_stay_in_the_api_but_cannot_be_named(astro, people, api):
    for person in (people.coordinator, people.teammate):
        lifecycle.suspend(person, people.admin, "Left")
    staff = api(people.admin)
    assert staff.put("/api/v1/projects/astro/", BODY).status_code == 200
    assert staff.put("/api/v1/projects/astro/", BODY | {"coordinators": ["teammate"]}).status_code == 400
