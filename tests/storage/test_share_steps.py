"""What becomes of a share as time passes. The worker runs the real program here, and `nobody` is the colleague."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from accounts.approvals import lifecycle, memberships
from accounts.models import User
from clusters.models import Login
from clusters.shell import NotSent
from files.models import Operation
from storage.models import Share, StorageSettings
from storage.sharing import services, steps
from tests.support import eventually, subjects_to


@pytest.fixture
def settle(home, login, monkeypatch):
    def is_settled():
        steps.see_to_shares(login.cluster)
        return not Share.objects.changeable().filter(state__in=Share.UNDER_WAY).exists()

    def settle():
        Share.objects.update(due_at=timezone.now())
        eventually(is_settled)
        return list(Share.objects.values_list("state", "reason__cause"))

    StorageSettings.objects.create(cluster=login.cluster, shares_from_private_folders=True)
    monkeypatch.setattr(steps, "shell_of", lambda login: home)
    monkeypatch.setattr(steps, "PATIENCE_SECONDS", 60)
    return settle


@pytest.fixture
def give(home, login, settle):
    def give(folder="work/data", **fields):
        share = login.shares.create(path=f"{home.path}/{folder}", colleague=Login.objects.get(name="nobody"), **fields)
        settle()
        share.refresh_from_db()
        assert share.state == "active"
        return share

    Login.objects.filter(name="teammate").update(name="nobody")
    return give


def test_a_colleagues_return_opens_nothing_that_the_owner_closed_or_made_since(home, give, settle, people):
    give()
    home.sh("chmod 600 work/data/file")
    lifecycle.suspend(people.teammate, people.admin, "Away")
    settle()
    lifecycle.reinstate(User.objects.get(pk=people.teammate.pk), people.admin, "Back")
    assert (settle(), home.sh("getfacl -Rs .")) == ([("ended", "closed")], "")
    assert any("no longer shared" in subject for subject in subjects_to(people.student))


def test_a_leavers_share_is_listed_for_as_long_as_it_is_open(home, login, astro, settle, people):
    astro.unix_groups.create(cluster=login.cluster, name="nogroup")
    own, _other = (memberships.add_member(astro, people.coordinator, one) for one in (login.user, people.teammate))
    share = login.shares.create(path=f"{home.path}/work/data", project=astro, group="nogroup")
    settle()
    lifecycle.suspend(login.user, people.admin, "Left")
    memberships.revoke(own, people.coordinator)
    assert (settle(), home.reach("work/data")["group", "nogroup"]) == ([("active", None)], ("read", ""))
    assert list(Share.objects.received_by(people.teammate)) == [share]
    lifecycle.reinstate(User.objects.get(pk=login.user_id), people.admin, "Back")
    assert (settle(), home.sh("getfacl -Rs .")) == ([("ended", "left")], "")


def test_a_restored_portal_shows_the_rights_that_the_cluster_has(give, settle):
    give(can_write=True)
    Share.objects.update(can_write=False)  # As in a backup from before it was changed.
    settle()
    assert Share.objects.get().can_write


@pytest.mark.parametrize("then", ["taken back", "made read-only"])
def test_what_comes_back_from_the_trash_has_no_right_that_has_ended(home, login, give, settle, then):
    share = give(can_write=True)
    home.sh("ln -s work door; mkdir -p .cluster-portal/trash/{a,b}; mv work/data/{file,deep} .cluster-portal/trash/a")
    home.sh("cd .cluster-portal/trash/b; touch file; setfacl -m u:nobody:r file")
    for batch, folder in (("a", "door/data"), ("b", "work/more")):
        report = {"batch": f"{home.path}/.cluster-portal/trash/{batch}"}
        deletion = Operation.objects.create(login=login, folder=f"{home.path}/{folder}", names=[], report=report)
        login.trash.create(operation=deletion, name="file", is_folder=False, expires_at=timezone.now())
    if then == "taken back":
        services.take_back(share, login.user)
    else:
        share.move(Share.State.GIVING, can_write=False)
    settle()
    assert home.sh("cd .cluster-portal/trash; getfacl -Rs . | grep file:") == "# file: b/file\n"


def test_a_check_is_one_command_and_one_persons_come_together(home, login, give, settle, monkeypatch):
    def wait_for_next():
        return [due_at - timezone.now() for due_at in Share.objects.values_list("due_at", flat=True)]

    monkeypatch.setattr(steps, "CHECKING_SECONDS", 60)
    give(), give("work/more")
    home.count = 0
    settle()
    first, second = wait_for_next()
    assert (home.count, abs(first - second) < timedelta(seconds=1), first <= timedelta(minutes=15)) == (2, True, True)
    home.umask = 0o022
    assert settle() == [("ended", "umask")] * 2


def test_a_share_that_opened_no_way_or_cannot_be_reached_is_asked_about_seldom(home, login, give, settle, monkeypatch):
    def refuse(login):
        raise NotSent("Refused.")

    home.sh("chmod 711 .")
    give("work")
    hour = int(timezone.now().timestamp()) // 3600 * 3600 + 7200 - login.pk.int % 3600
    now = datetime.fromtimestamp(hour + 1, UTC)
    monkeypatch.setattr(timezone, "now", lambda: now)
    for shell_of in (steps.shell_of, refuse):
        monkeypatch.setattr(steps, "shell_of", shell_of)
        settle()
        assert Share.objects.get().due_at - now == timedelta(seconds=3599)


def test_by_default_nobody_is_let_through_a_private_home(home, give, settle):
    share = give()
    StorageSettings.objects.all().delete()
    assert (settle(), home.sh("getfacl -Rs .")) == ([("ended", "private")], "")
    share.refresh_from_db()
    share.move("giving", reason={})
    assert (settle(), home.sh("getfacl -Rs .")) == ([("refused", "private")], "")
    home.sh("chmod 711 . work")
    assert give("work/more").record["parents"] == []
