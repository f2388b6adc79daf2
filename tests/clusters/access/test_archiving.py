import pytest
from django.core.exceptions import PermissionDenied

from accounts.approvals import inbox, lifecycle, memberships, renewals
from accounts.models import AuditEvent, Mail, Membership, Project, Renewal
from clusters.access import archiving, drift
from clusters.access.grants import plan_grants
from clusters.models import Grant
from core.errors import Conflict
from portal.site_file import Load, load_site
from tests.support import in_days, mail_to, subjects_to

API = "/api/v1/projects/astro/"


@pytest.fixture
def member(astro, login, people):
    """The student is in, and has asked for longer. The teammate has asked to join."""
    member = memberships.add_member(astro, people.coordinator, people.student, in_days(5))
    renewals.request_renewal(people.student, member, in_days(50), "A thesis")
    memberships.request_access(astro, people.teammate, "Stars")
    plan_grants(login.cluster)
    Mail.objects.all().delete()
    return member


@pytest.fixture
def archived(astro, member, people):
    archiving.archive(astro, people.admin, "The grant has ended")
    return astro


def states(project):
    return dict(project.memberships.values_list("user__username", "state"))


def test_the_preview_names_who_loses_what_and_who_keeps_what_the_portal_did_not_grant(member, cluster, people, api):
    cluster.drift.create(kind="extra_permit", name="visitor", place="astro")
    cluster.drift.create(kind="extra_permit", name="stranger", place="chem")
    preview = api(people.admin).get(f"{API}archive-preview/").json()
    [losing] = preview["losing"]
    assert (losing["user"], [one["name"] for one in losing["partitions"]]) == ("student", ["astro"])
    assert [[row["user"] for row in preview[kind]] for kind in ("requests", "renewals")] == [["teammate"], ["student"]]
    assert preview["staying"] == [{"cluster": "lab", "login": "visitor", "place": "astro"}]
    assert states(member.project) == {"student": "approved", "teammate": "pending"}


def test_archiving_ends_the_projects_grants_and_requests_and_tells_each_person_once(archived, cluster, people):
    plan_grants(cluster)
    leaving = Grant.objects.filter(state="unwanted").values_list("login__name", "account")
    assert list(leaving) == [("student", "astro")]
    assert states(archived) == {"student": "revoked", "teammate": "withdrawn"}
    assert (Renewal.objects.get().state, inbox.awaiting(people.coordinator)) == ("withdrawn", [])
    assert AuditEvent.objects.get(action="project.archived").detail == "The grant has ended"
    [member], [applicant], [coordinator] = (
        mail_to(person.email) for person in (people.student, people.teammate, people.coordinator)
    )
    assert ["- astro on Lab" in mail.body for mail in (member, applicant, coordinator)] == [True, False, False]
    assert "request has been withdrawn" in applicant.body
    assert "The grant has ended" in coordinator.body


def test_a_preview_that_no_longer_holds_archives_nothing(member, astro, people, api):
    staff = api(people.admin)
    version = staff.get(f"{API}archive-preview/").json()["version"]
    memberships.approve(astro.memberships.pending().get(), people.coordinator)
    assert staff.post(f"{API}archive/", {"reason": "Over", "version": version}).status_code == 409
    assert Project.objects.active().filter(slug="astro").exists()


def test_only_staff_archive_and_restore_and_only_once(archived, people):
    with pytest.raises(Conflict, match="already archived"):
        archiving.archive(archived, people.admin, "Again")
    with pytest.raises(PermissionDenied):
        archiving.restore(archived, people.coordinator)
    archiving.restore(archived, people.admin)
    with pytest.raises(Conflict, match="not archived"):
        archiving.restore(archived, people.admin)
    with pytest.raises(PermissionDenied):
        archiving.archive(archived, people.coordinator, "Mine")


def test_nobody_gets_into_an_archived_project(archived, cluster, people, api):
    assert api(people.teammate).post("/api/v1/access-requests/", {"project": "astro", "reason": "?"}).status_code == 409
    assert api(people.admin).post(f"{API}members/", {"user": "teammate"}).status_code == 409
    with pytest.raises(Conflict, match="archived"):
        drift.adopt(cluster.drift.create(kind="extra_permit", name="teammate", place="astro"), people.admin)
    assert not Project.objects.joined_by(people.coordinator).exists()
    listed = [api(people.student).get(f"/api/v1/projects/{query}").json() for query in ("", "?archived=true")]
    assert [[row["slug"] for row in page["results"]] for page in listed] == [["chem"], ["astro"]]


def test_a_membership_that_had_expired_cannot_be_renewed_into_an_archived_project(member, astro, people):
    Membership.objects.filter(pk=member.pk).update(ends_on=in_days(-1))
    lifecycle.expire()
    archiving.archive(astro, people.admin, "Over")
    assert Renewal.objects.get().state == "withdrawn"
    with pytest.raises(Conflict):
        memberships.set_end(member, people.coordinator, in_days(9))
    with pytest.raises(PermissionDenied):
        renewals.request_renewal(people.student, member, in_days(9), "More")


def test_no_edit_or_site_file_restores_it(archived, cluster, people, api):
    body = {"slug": "astro", "name": "Stars", "coordinators": ["lecturer"], "partitions": []}
    assert api(people.admin).put(API, body).json()["archived_at"]
    table = {"slug": "astro", "name": "Stars", "partitions": [{"cluster": "lab", "name": "astro"}]}
    load_site({"projects": [table]}, load := Load(overrule=True))
    assert "project astro: it is archived" in load.kept[0]
    assert Project.objects.get(slug="astro").is_archived
    assert subjects_to(people.other_professor) == []


def test_restoring_brings_back_just_those_that_the_preview_names(member, astro, people, api):
    others = [people.professor, people.other_professor, people.other_coordinator]
    overdue, _left_out, revoked = (memberships.add_member(astro, people.admin, person) for person in others)
    memberships.revoke(revoked, people.coordinator)
    archiving.archive(astro, people.admin, "Over")
    Membership.objects.filter(pk=overdue.pk).update(ends_on=in_days(-1))
    staff = api(people.admin)

    preview = staff.get(f"{API}restore-preview/").json()
    named = [[row["user"] for row in preview[kind]] for kind in ("returning", "expired")]
    assert named == [["lecturer", "student"], ["professor"]]
    assert staff.post(f"{API}restore/", {"version": preview["version"], "leave_out": ["lecturer"]}).status_code == 200
    assert list(astro.memberships.open().values_list("pk", "ends_on")) == [(member.pk, in_days(5))]
    assert subjects_to(people.coordinator)[-1] == "The project Astrophysics has been restored"
    member.refresh_from_db()
    memberships.mark_active(member)
    assert subjects_to(people.student)[-1] == "You are a member of Astrophysics again"

    archiving.archive(astro, people.admin, "Over again")
    assert [access.membership for access in archiving.preview_restore(astro).returning] == [member]
