"""Tables outside the console sort and filter by what their address says."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.auth import tokens
from accounts.models import AccountRequest, AuditEvent
from accounts.roster import enrolment
from accounts.roster.reading import Person


def listed(client, path, name="page"):
    return [getattr(row, "title", "") or row.name for row in client.get(path).context[name]]


@pytest.mark.parametrize(
    ("sort", "names"),
    [("", "c B a"), ("name", "a B c"), ("-used", "a B c"), ("used", "B a c"), ("state", "B c a"), ("command", "c B a")],
)
def test_my_jobs_sort_by_what_they_show(login, as_user, sort, names):
    now, hour = timezone.now(), timedelta(hours=1)
    login.jobs.create(cluster=login.cluster, name="z", title="a", state="running", started_at=now - 2 * hour)
    login.jobs.create(
        cluster=login.cluster, name="B", state="failed", started_at=now - 9 * hour, ended_at=now - 8 * hour
    )
    login.jobs.create(cluster=login.cluster, name="c", state="pending")
    assert listed(as_user(login.user), f"/jobs/?sort={sort}") == names.split()


def test_the_audit_log_can_begin_at_its_start(people, as_user):
    for subject in ("first", "second"):
        AuditEvent.record(None, AuditEvent.Action.RECORD_ADDED, subject)
    client = as_user(people.admin)
    for sort, subjects in {"when": ["first", "second"], "-when": ["second", "first"]}.items():
        page = client.get(f"/audit/?action={AuditEvent.Action.RECORD_ADDED}&sort={sort}").context["page"]
        assert [event.subject for event in page] == subjects


def test_tokens_sort(people, as_user):
    for name in ("b", "c", "a"):
        tokens.create_token(people.student, name)
    assert listed(as_user(people.student), "/profile/?sort=-name", "tokens") == ["c", "b", "a"]


def test_a_class_is_searched_and_only_its_own_selected_invitations_are_withdrawn(people, as_user):
    def invite(professor, *names):
        students = [Person(1, name, f"{name}@example.org") for name in names]
        return enrolment.enrol(professor, professor, "Physics", students, None)[0].get_absolute_url()

    path, client = invite(people.professor, "ana", "anton", "bea"), as_user(people.professor)
    invite(people.other_professor, "zoe")
    assert listed(client, f"{path}?q=AN&sort=-name") == ["anton", "ana"]
    assert listed(client, f"{path}?state=accepted") == []

    selected = AccountRequest.objects.filter(name__in=["ana", "bea", "zoe"]).values_list("pk", flat=True)
    assert "2 invitations are withdrawn" in client.post(path, {"invitation": list(selected)}, follow=True).text
    assert sorted(AccountRequest.objects.values_list("name", flat=True)) == ["anton", "zoe"]


def test_requests_sort_and_a_decision_keeps_the_filters(application, people, as_user):
    other = AccountRequest.objects.create(
        state="pending", name="Ana", email="ana@example.org", supervisor=people.professor
    )
    client = as_user(people.professor)
    assert listed(client, "/requests/") == listed(client, "/requests/?sort=-who") == ["Sample applicant", "Ana"]
    assert listed(client, "/requests/?sort=who") == ["Ana", "Sample applicant"]
    assert listed(client, "/requests/?q=ANA@") == ["Ana"]
    decision = {"request": f"account:{other.pk}", "decision": "decline", "reason": "Unknown to me"}
    assert client.post("/requests/?sort=who", decision).url == "/requests/?sort=who"


def test_templates_are_searched_among_those_that_one_may_use(login, people, as_user):
    for name, owner in {"gpu a": people.student, "gpu b": people.student, "gpu c": people.teammate}.items():
        login.cluster.templates.create(name=name, owner=owner)
    login.cluster.templates.create(name="mpi", site_wide=True)
    assert listed(as_user(login.user), "/templates/?q=GPU&sort=-name") == ["gpu b", "gpu a"]
