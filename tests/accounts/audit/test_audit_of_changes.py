"""Every change is filed under an id that outlives a renaming, with its old value."""

import importlib
from datetime import date, timedelta

import pytest
from django.apps import apps
from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils import timezone

from accounts.approvals import admission, lifecycle, memberships, supervision
from accounts.auth import tokens
from accounts.models import AuditedPerson, AuditEvent, Site, User
from clusters.models import Announcement, Intervention
from jobs.composer import saved
from jobs.models import JobTemplate
from tests.conftest import PASSWORD
from tests.person_forms import edit_person
from tests.portal.admin_log import CHANGE, log_in_admin

Action = AuditEvent.Action


@pytest.fixture
def audit_of(people, as_user):
    def follow_the_link(person):
        staff, link = as_user(people.admin), f"/audit/?person={person.pk}"
        assert f'href="{link}"' in staff.get(person.get_absolute_url()).text
        return list(staff.get(link).context["page"])[::-1]

    return follow_the_link


def test_a_persons_link_finds_their_changes_under_any_name(people, astro, as_user, audit_of):
    lifecycle.set_end(people.student, people.professor, date(2090, 1, 1))
    memberships.add_member(astro, people.coordinator, people.student)
    tokens.create_token(people.student, "laptop")
    edit_person(as_user(people.admin), people.student, username="renamed", name="Zoë", is_supervisor=True)
    edit_person(as_user(people.admin), people.teammate, username="student")
    lifecycle.set_end(people.teammate, people.professor, date(2091, 1, 1))

    events = audit_of(people.student)
    assert [event.action for event in events] == ["end.set", "access.approved", "token.created", "record.edited"]
    assert events[0].changes == {"ends_on": [None, "2090-01-01"]}
    assert events[-1].subject_id == f"accounts.user:{people.student.pk}"
    assert events[-1].changes == {
        "name": ["Sample student", "Zoë"],
        "username": ["student", "renamed"],
        "is_supervisor": [False, True],
    }


def test_an_old_value_is_shown_searched_and_exported(people, as_user):
    staff = as_user(people.admin)
    User.objects.filter(pk=people.student.pk).update(affiliation="Química")
    edit_person(staff, people.student, affiliation="Physics")
    assert "Química → Physics" in staff.get("/audit/", {"q": "Química"}).text
    assert '""affiliation"": [""Química"", ""Physics""]' in staff.get("/audit/", {"csv": 1}).getvalue().decode()


def test_saving_without_a_change_records_nothing(people, as_user):
    edit_person(as_user(people.admin), people.student)
    assert not AuditEvent.objects.exists()


def test_a_deletion_keeps_what_was_deleted(people, as_user):
    row = Announcement.objects.create(text="No power on Friday")
    as_user(people.admin).post(f"/console/site/announcements/{row.pk}/delete/")
    event = AuditEvent.objects.get(action="record.deleted", subject_id=f"clusters.announcement:{row.pk}")
    assert (event.actor, event.changes["text"]) == (people.admin, ["No power on Friday", None])


def test_a_setting_keeps_its_old_value(people, as_user):
    Site.objects.create(usage_policy="Be kind")
    as_user(people.admin).post("/console/site/terms/", {"usage_policy": "Be brief", "account_days": 0})
    assert AuditEvent.objects.get().changes == {"usage_policy": ["Be kind", "Be brief"], "account_days": [None, 0]}


def test_a_site_wide_template_is_a_setting_and_a_personal_one_is_not(people, cluster):
    for script in ("echo 1\n", "echo 2\n"):
        for site_wide in (True, False):
            template = JobTemplate(cluster=cluster, name="Sample", script=script, site_wide=site_wide)
            saved.save_template(template, people.admin)
    for template in JobTemplate.objects.all():
        saved.delete_template(template, people.admin)
    scripts = [event.changes["script"] for event in AuditEvent.objects.reverse()]
    assert scripts == [[None, "echo 1\n"], ["echo 1\n", "echo 2\n"], ["echo 2\n", None]]
    assert len({event.subject_id for event in AuditEvent.objects.all()}) == 1


def test_a_profile_is_audited_without_its_secrets(people, as_user, audit_of):
    client, new = as_user(people.student), "another-long-phrase"
    client.post(reverse("locale"), {"time_zone": "Asia/Tokyo"})
    client.post(reverse("notices"), {"on_end": "on", "by_mail": "on"})
    client.post(reverse("password-change"), {"old_password": PASSWORD, "new_password1": new, "new_password2": new})
    assert [(event.action, event.changes) for event in audit_of(people.student)] == [
        ("profile.changed", {"time_zone": ["", "Asia/Tokyo"]}),
        ("profile.changed", {"on_end": [False, True]}),
        ("password.set", {}),
    ]


def test_a_handover_is_filed_under_all_three(people, audit_of):
    supervision.hand_over(people.student, people.admin, people.other_professor)
    for person in (people.student, people.professor, people.other_professor):
        assert [event.changes for event in audit_of(person)] == [{"supervisor": ["professor", "lecturer"]}]


def test_what_came_before_the_account_is_filed_under_it(people, application, audit_of):
    AuditEvent.objects.create(action=Action.ACCOUNT_REQUESTED, subject=str(application))  # As the release did.
    AuditEvent.record(None, Action.REQUEST_ESCALATED, application)
    user = admission.approve(application, people.professor)
    assert [event.action for event in audit_of(user)] == ["account.requested", "request.escalated", "account.approved"]


def test_an_event_cannot_be_taken_off_a_persons_file(people):
    AuditEvent.record(None, Action.ACCOUNT_EXPIRED, people.student)
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        AuditedPerson.objects.all().delete()


def test_the_releases_events_are_filed_where_they_can_be_attributed(people, login, application):
    def released(action, subject, detail="", actor=people.admin):
        return AuditEvent.objects.create(action=action, subject=subject, detail=detail, actor=actor)

    def renamed(person, username):
        event = released("record.edited", person.name, f"username: {username}")
        User.objects.filter(pk=person.pk).update(username=username)
        log_in_admin(people.admin, person, CHANGE)
        return event

    student, teammate = people.student, people.teammate
    application.user, application.login, application.state = student, "student", "approved"
    application.save()
    User.objects.filter(pk__in=[people.coordinator.pk, people.other_coordinator.pk]).update(name="Namesake")
    Intervention.objects.create(cluster=login.cluster, actor=people.admin, target="7", owner="student")
    long_ago = timezone.now() - timedelta(days=400)
    expected = {
        AuditEvent.objects.create(action="account.expired", subject="student", at=long_ago): set(),
        released("account.approved", "Sample applicant (student)"): {student},
        released("account.suspended", "student"): {student},
        released("access.revoked", "student in astro"): {student},
        released("token.created", "teammate", actor=student): {student},
        released("grant.added", "student on lab in astro", actor=None): {student},
        released("drift.asked", "student in astro on lab"): {student},
        released("intervention.done", "7 on lab"): {student},
        released("project.saved", "astro", "coordinators: student, teammate; partitions: "): {student, teammate},
        released("record.edited", "Sample professor", "is_staff: True, by add_admin", None): {people.professor},
        released("record.edited", "Namesake", "is_staff: True"): set(),
        released("cluster.saved", "student"): set(),
        renamed(student, "earlier"): {student},
        renamed(teammate, "student"): {teammate},
        released("end.set", "student"): {teammate},
        released("end.set", "earlier"): {student},
    }
    importlib.import_module("portal.migrations.0002_file_audit_events").file_events(apps, None)
    assert {event: {row.person for row in event.people.all()} for event in expected} == expected
