"""Whom the helper is asked about first, with one that only notes the names."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from accounts.approvals import admission, lifecycle, memberships
from accounts.models import AccountRequest, User
from clusters.access import turns, unix_accounts
from clusters.access.grants import plan_grants
from clusters.access.site_commands import Answer
from clusters.models import Grant, Login


@pytest.fixture
def site(cluster, monkeypatch):
    site = SimpleNamespace(calls=[], hooks=[], meanwhile=[])

    def helper(_cluster, requests):
        site.calls.append([request["name"] for request in requests])
        while site.meanwhile:
            site.meanwhile.pop()()
        return [Answer("ok", 1) for _request in requests]

    def run():
        site.calls.clear()
        cluster.routines.update(requested=False)
        for turn in turns.turns(cluster):
            unix_accounts.provision(cluster, turn, ())
        return site.calls

    cluster.helper = "/usr/local/sbin/helper"
    cluster.save()
    site.run = run
    monkeypatch.setattr(unix_accounts, "ask_helper", helper)
    monkeypatch.setattr(unix_accounts.unix_state, "ask_helper", lambda _cluster, _logins: {})
    monkeypatch.setattr(unix_accounts, "run_hook", lambda _cluster, changes: site.hooks.append(len(changes)))
    return site


def approve(approver, *names):
    fields = {"state": "pending", "supervisor": approver}
    requests = [AccountRequest.objects.create(login=name, email=f"{name}@example.org", **fields) for name in names]
    return [admission.approve(request, approver) for request in requests]


def named(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def test_classes_alternate_and_the_hook_runs_once_for_each_turn(site, people, monkeypatch):
    monkeypatch.setattr(turns, "PEOPLE_A_TURN", 10)
    approve(people.professor, *named("a", 30))
    approve(people.other_professor, *named("b", 20))
    assert "".join(names[0][0] for names in site.run()) == "bbaabbaaaa"
    assert site.hooks == [10] * 5


def test_a_suspension_waits_for_one_call_while_a_class_expires(site, people):
    approve(people.professor, *named("a", 20))
    [abuser] = approve(people.professor, "abuser")
    site.run()
    User.objects.filter(username__in=named("a", 20)).update(ends_on=timezone.localdate() - timedelta(days=1))
    lifecycle.expire()
    site.meanwhile.append(lambda: lifecycle.suspend(abuser, people.admin, "Abuse"))
    assert len(site.run()) == 1
    assert site.run()[0] == ["abuser"]
    assert set(Login.objects.values_list("state", flat=True)) == {"closed"}


def test_nor_does_it_wait_for_many_short_lines(site, people):
    [abuser] = approve(people.professor, "abuser")
    site.run()
    for name in named("a", 20):
        approve(User.objects.create_user(f"p{name}", f"p{name}@example.org", is_supervisor=True), name)
    site.meanwhile.append(lambda: lifecycle.suspend(abuser, people.admin, "Abuse"))
    assert len(site.run()) == 1
    assert site.run()[0][0] == "abuser"


def test_a_projects_new_members_are_one_line_whoever_approved_their_accounts(cluster, astro, people):
    members = approve(people.professor, *named("a", 4)) + approve(people.other_professor, *named("b", 4))
    Login.objects.update(state="ready")
    plan_grants(cluster)
    Grant.objects.update(state="proven")
    for member in members:
        memberships.add_member(astro, people.coordinator, member)
    approve(people.professor, "single")
    plan_grants(cluster)
    served = [[login.name for login in turn.among(Login.objects.all())] for turn in turns.turns(cluster)]
    assert served == [["single"], named("a", 4) + named("b", 4)]
