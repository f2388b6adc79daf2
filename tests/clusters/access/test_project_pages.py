import pytest

from accounts.approvals import lifecycle, memberships
from accounts.models import Project
from clusters.access import archiving
from clusters.access.grants import plan_grants
from clusters.access.projects import hand_over, rename
from clusters.models import Partition
from tests.support import in_days

PAGE = "/projects/astro/"


@pytest.fixture
def staff(login, people, as_user):
    return as_user(people.admin)


def drawn(client, path):
    """What a browser would send if nothing were typed."""
    context = client.get(path).context
    sent = {field.name: field.value() or "" for field in context["form"]}
    if people := sent.get("coordinated_by"):
        sent["coordinated_by"] = ", ".join(person.username for person in people)
    return sent | {"csrfmiddlewaretoken": str(context["csrf_token"])}


def test_the_old_address_leads_to_a_renamed_project(staff, people, as_user):
    staff.post(f"{PAGE}edit/", drawn(staff, f"{PAGE}edit/") | {"slug": "stars"})
    student = as_user(people.student)
    assert student.get(f"{PAGE}?sort=name").url == "/projects/stars/?sort=name"
    student.post(PAGE, {"reason": "A form that was open meanwhile"})
    assert people.student.memberships.get().project.slug == "stars"
    assert "still lead to" in staff.post("/projects/new/", {"name": "New", "slug": "astro"}).text


def test_a_suspended_coordinator_blocks_no_edit(staff, astro, people):
    lifecycle.suspend(people.coordinator, people.admin, "Left")
    staff.post(f"{PAGE}edit/", drawn(staff, f"{PAGE}edit/") | {"name": "Stars"})
    assert list(Project.objects.get(name="Stars").coordinators.all()) == [people.coordinator]


def test_of_two_people_editing_neither_loses_anything(staff, astro, people):
    sent = drawn(staff, f"{PAGE}edit/") | {"description": "Mine"}
    rename(astro, people.admin, name="Theirs")
    hand_over(astro, people.admin, [people.teammate])
    refused = staff.post(f"{PAGE}edit/", sent)
    assert "Someone else changed this" in refused.text
    staff.post(f"{PAGE}edit/", {field.name: field.value() or "" for field in refused.context["form"]})
    astro.refresh_from_db()
    assert (astro.name, astro.description, astro.coordinators.get()) == ("Theirs", "Mine", people.teammate)


def test_partitions_that_moved_while_the_form_was_open_are_not_dropped_in_silence(staff, astro, cluster):
    Partition.objects.create(cluster=cluster, name="wet", allowed_accounts=["wet"])
    sent = drawn(staff, f"{PAGE}edit/")
    Project.objects.get(slug="chem").partitions.create(cluster=cluster, name="wet", account="wet")
    astro.partitions.create(cluster=cluster, name="new", account="astro")
    assert "gone to another project" in staff.post(f"{PAGE}edit/", sent | {"partition-lab-wet": "wet:"}).text
    assert staff.post(f"{PAGE}edit/", sent).status_code == 302
    assert [partition.name for partition in astro.partitions.all()] == ["astro", "new"]


def test_a_new_project_sent_twice_is_made_once(staff):
    sent = drawn(staff, "/projects/new/") | {"name": "Biology", "slug": "bio"}
    staff.post("/projects/new/", sent)
    assert "already sent this form" in staff.post("/projects/new/", sent, follow=True).text


def test_a_handover_does_not_replace_a_coordinator_whom_its_page_did_not_show(staff, astro, people):
    sent = drawn(staff, f"{PAGE}hand-over/") | {"coordinators": "lecturer"}
    astro.coordinators.add(people.teammate)
    refused = staff.post(f"{PAGE}hand-over/", sent)
    assert astro.coordinators.count() == 2
    staff.post(f"{PAGE}hand-over/", refused.context["form"].data.dict())
    assert astro.coordinators.get() == people.other_professor


def test_archiving_is_previewed_again_if_someone_joined_and_then_followed_to_its_end(staff, astro, cluster, people):
    sent = drawn(staff, f"{PAGE}archive/") | {"reason": "The grant has ended"}
    memberships.add_member(astro, people.coordinator, people.student)
    plan_grants(cluster)
    refused = staff.post(f"{PAGE}archive/", sent)
    for words in ("changed while this page was open", "Sample student", "astro on Lab", "The grant has ended"):
        assert words in refused.text
    assert "Being removed" in staff.post(f"{PAGE}archive/", refused.context["form"].data.dict(), follow=True).text
    assert "already archived" in staff.post(f"{PAGE}archive/", sent, follow=True).text
    archiving.grants_left(astro).delete()
    assert "Nothing that the portal granted for this project is left" in staff.get(PAGE).text


def test_no_page_offers_an_archived_project(login, astro, people, as_user):
    student = as_user(people.student)
    paths = ("/projects/", PAGE, "/partitions/")
    assert ["Request access" in student.get(path).text for path in paths] == [True] * 3
    archiving.archive(astro, people.admin, "Over")
    assert "Astrophysics" not in student.get("/projects/").text
    paths = ("/projects/?show=archived", PAGE, "/partitions/")
    assert ["Request access" in student.get(path).text for path in paths] == [False] * 3
    assert "nobody can join it" in student.post(PAGE, {"reason": "Please"}, follow=True).text
    composed = student.post("/jobs/new/lab/edit/", {"script": "#!/bin/sh\n#SBATCH -p astro\n", "action": "paste"})
    assert "is archived" in composed.text
    assert PAGE not in composed.text


def test_restoring_leaves_out_those_ticked(staff, astro, people):
    for person in (people.student, people.teammate):
        memberships.add_member(astro, people.coordinator, person)
    archiving.archive(astro, people.admin, "Over")
    staff.post(f"{PAGE}restore/", drawn(staff, f"{PAGE}restore/") | {"leave_out": ["teammate"]})
    assert astro.memberships.granted().get().user == people.student


def test_the_lists_sort_and_filter(staff, astro, people):
    def listed(path):
        return [str(getattr(row, "user", row)) for row in staff.get(path).context["page"]]

    memberships.add_member(astro, people.coordinator, people.student, in_days(9))
    memberships.add_member(astro, people.coordinator, people.teammate, in_days(3))
    memberships.revoke(memberships.add_member(astro, people.coordinator, people.professor), people.coordinator)
    assert listed("/projects/?sort=members") == ["Chemistry", "Astrophysics"]
    assert listed("/projects/?q=chemist") == ["Chemistry"]
    assert listed(f"{PAGE}?sort=expiry") == ["Sample teammate", "Sample student"]
    assert listed(f"{PAGE}?state=revoked") == listed(f"{PAGE}?state=all&q=prof") == ["Sample professor"]
