from datetime import date

import pytest
from django.utils import timezone

from accounts.models import AuditEvent, User
from allocations.ledger import days, tenures
from allocations.models import Ledger, Run
from clusters.models import Cluster
from clusters.shell import Result
from clusters.ssh import SshShell
from tests.ledger import HOUR, book_of, enter, record, total

PAGE = "/usage/ledger/lab/earlier/"
MARCH, MAY = (days.bounds(day, day)[0] for day in (date(2026, 3, 1), date(2026, 5, 1)))


def take_a_turn(cluster):
    book_of(cluster)
    due = tenures.to_apply(Ledger.objects.get())
    tenures.apply(book_of(cluster), due)


def held_by(user):
    names = sorted(Run.objects.filter(consumer__user=user).values_list("name", flat=True))
    assert total(consumer__user=user) == 4 * HOUR * len(names)
    return names


def link(cluster, user, name, **fields):
    return cluster.logins.create(user=user, name=name, origin="linked", state="ready", proof="key", **fields)


def test_staff_give_back_the_past_of_a_renumbered_account_and_take_away_a_namesakes(cluster, people, as_user):
    enter(cluster, record(MARCH, uid=6, name="march"), record(MAY, uid=6, name="may"), record(uid=7, name="today"))
    link(cluster, people.student, "student", uid=7)
    take_a_turn(cluster)
    staff, owner = as_user(people.admin), as_user(people.student)
    assert held_by(people.student) == ["today"]
    assert "ask an administrator" in owner.get("/jobs/history/").text
    assert "Those of 1 login" in staff.get("/usage/ledger/").text
    assert "2 runs from March 1, 2026 to May 1, 2026" in staff.get(PAGE).text

    for since, theirs in [("2026-04-01", ["may", "today"]), ("", ["march", "may", "today"]), ("2026-06-01", ["today"])]:
        assert staff.post(PAGE, {"login": "student", "since": since}).status_code == 302
        take_a_turn(cluster)
        assert (held_by(people.student), total(), total("runs")) == (theirs, 12 * HOUR, 3)
        assert total(consumer__supervisor=people.professor) == 4 * HOUR * len(theirs)
    User.objects.filter(pk=people.admin.pk).update(time_zone="Pacific/Honolulu")
    assert "June 1, 2026" in staff.get(PAGE, {"show": "confirmed"}).text
    assert AuditEvent.objects.filter(action="login.runs_confirmed").count() == 3
    assert "ask an administrator" not in owner.get("/jobs/history/").text

    enter(cluster, record(uid=9, name="a successor's"))
    assert held_by(people.student) == ["today"]
    assert "a day that has passed" in staff.post(PAGE, {"login": "student", "since": "9999-01-01"}).text
    assert "at least one row" in staff.post(PAGE, {"since": ""}).text


def test_selecting_all_takes_in_no_runs_that_are_known_to_be_a_namesakes(cluster, people, as_user):
    def listed(**query):
        return [login.name for login, _spans in staff.get(PAGE, query).context["rows"]]

    enter(cluster, *(record(MARCH, owner=name, uid=6) for name in ("ada", "bob", "eve")))
    link(cluster, people.student, "ada", uid=7)
    link(cluster, people.teammate, "bob", uid=8)
    cluster.logins.create(user=people.professor, name="eve", state="ready", uid=9, made_at=timezone.now())
    staff = as_user(people.admin)
    staff.post(PAGE, {"login": "bob", "since": "2026-04-01"})
    take_a_turn(cluster)
    assert [listed(), listed(show="confirmed"), listed(show="all", q="eve")] == [["ada"], ["bob"], ["eve"]]
    assert "Those of 1 login" in staff.get("/usage/ledger/").text


@pytest.mark.parametrize("is_linked_first", [False, True])
def test_on_pbs_a_name_brings_only_the_runs_since_its_home_was_made(cluster, people, monkeypatch, is_linked_first):
    def answer(shell, command):
        if "passwd" in command.argv:
            homes = {"ada": "/home/ada", "bob": "/home/bob", "eve": "/tmp"}
            return Result(0, "".join(f"{name}:x:7:7::{home}:/bin/sh\n" for name, home in homes.items()).encode(), b"")
        return Result(0, f"{MAY - HOUR} 7 /home/ada\n0 7 /home/bob\n1 0 /tmp\n".encode(), b"")

    def link_all():
        for name, user in owners.items():
            link(cluster, user, name)
        take_a_turn(cluster)

    monkeypatch.setattr(SshShell, "run", answer)
    Cluster.objects.update(scheduler="pbs")
    cluster, owners = Cluster.objects.get(), {"ada": people.student, "bob": people.teammate, "eve": people.professor}
    if is_linked_first:
        link_all()
    starts = {"march": MARCH, "may": MAY, "today": None}
    enter(cluster, *(record(start, owner=owner, name=name) for owner in owners for name, start in starts.items()))
    if not is_linked_first:
        link_all()
    assert [held_by(user) for user in owners.values()] == [["may", "today"], ["today"], ["today"]]
    assert total() == 36 * HOUR
