"""Who may ask for what. No cluster is reached."""

from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from accounts.approvals import memberships
from accounts.models import Project
from clusters.access import unlinking
from clusters.models import Login
from core.errors import Conflict
from files.paths import RemotePath
from storage.models import Share
from storage.project_folders.asking import ask_for_folder
from storage.sharing import answers, recipients, services
from storage.sharing.people import follow_people
from storage.sharing.reach import Reach
from tests import cast, postgresql
from tests.support import at_once

pytestmark = pytest.mark.django_db


@pytest.fixture
def place(login, monkeypatch):
    monkeypatch.setattr(services, "read_reach", lambda place: Reach(place.path, "posix", "", [], True))
    return RemotePath(login, "/home/student", "/home/student/data")


@pytest.mark.parametrize("setting", [{"privacy": {"jobs": True}}, {"hides_others_jobs": True}])
def test_fellow_members_are_suggested_only_where_the_site_hides_nobody(login, astro, people, setting):
    assert recipients.suggestions(login) == []
    for person in (people.student, people.teammate):
        memberships.add_member(astro, people.coordinator, person)
    assert recipients.suggestions(login) == ["teammate"]
    vars(login.cluster).update(setting)
    assert recipients.suggestions(login) == []
    assert recipients.colleague_named(login, "teammate").user == people.teammate


def test_a_share_needs_an_open_colleague_or_a_project_of_ones_own(place, astro, people):
    astro.unix_groups.create(cluster=place.login.cluster, name="astro")
    people.teammate.is_active = False
    people.teammate.save()
    for asked in ({}, {"colleague": "student"}, {"colleague": "teammate"}, {"project": astro}):
        with pytest.raises(ValidationError):
            services.share_folder(place, can_write=False, **asked)
    memberships.add_member(astro, people.coordinator, people.student)
    assert services.share_folder(place, project=astro, can_write=False).group == "astro"


def test_sharing_again_changes_the_share_even_at_the_limit(place, monkeypatch):
    monkeypatch.setattr(services, "MAX_SHARES", 1)
    for can_write in (False, True):
        services.share_folder(place, colleague="teammate", can_write=can_write)
    assert Share.objects.get().can_write
    with pytest.raises(ValidationError, match="at most 1"):
        services.share_folder(place / "other", colleague="teammate", can_write=False)


@pytest.mark.django_db(transaction=True)
def test_two_people_can_share_with_each_other_at_once(place, monkeypatch):
    def meet(*args):
        with suppress(BrokenBarrierError):  # SQLite lets in one at a time.
            both.wait(5 if postgresql.IS_WANTED else 0)

    both, theirs = Barrier(2), RemotePath(Login.objects.get(name="teammate"), "/home/teammate", "/data")
    monkeypatch.setattr(services, "_audit", meet)
    made = at_once(
        lambda: services.share_folder(place, colleague="teammate", can_write=False),
        lambda: services.share_folder(theirs, colleague="student", can_write=False),
    )
    assert [type(one) for one in made] == [Share, Share]


@pytest.mark.parametrize(
    "answer", [[], {}, {"status": "ok"}, {"status": "refused", "cause": "x"}, {"status": "failed", "message": "\0"}]
)
def test_an_odd_answer_from_one_account_is_an_error_of_that_share_alone(answer):
    with pytest.raises(ValueError, match="validation error"):
        answers.checked("give", answer)


def test_a_login_is_unlinked_only_once_what_was_shared_with_it_is_taken_back(login, people):
    share = cast.share(login, "/data")
    Login.objects.filter(pk=share.colleague.pk).update(origin=Login.Origin.LINKED, proof=Login.Proof.NONE, applied={})
    unlinking.undo(share.colleague, people.admin)
    follow_people(login.cluster)
    assert Share.objects.values_list("state", "reason").get() == ("taking", {"cause": "unlinked"})
    Share.objects.update(state="ended")
    unlinking.undo(share.colleague, people.admin)
    assert not Login.objects.filter(pk=share.colleague.pk).exists()


def test_one_login_for_everyone_has_neither_shares_nor_folders(login, astro, people):
    login.cluster.identity, login.cluster.helper = "shared", "/helper"
    login.cluster.save()
    with pytest.raises(ValidationError, match="same login"):
        services.share_folder(RemotePath(login, "/", "/data"), colleague="teammate", can_write=False)
    with pytest.raises(Conflict):
        ask_for_folder(astro, login.cluster, people.admin)


def test_a_folder_never_takes_another_projects_group_or_name(cluster, astro, people):
    cluster.helper, chem = "/helper", Project.objects.get(slug="chem")
    cluster.save()
    chem.partitions.create(cluster=cluster, name="gpu", group="chemists")
    assert ask_for_folder(chem, cluster, people.other_coordinator).asked_group == "chemists"
    with pytest.raises(PermissionDenied):
        ask_for_folder(astro, cluster, people.coordinator, group="wheel")
    for asked in ({"group": "chemists"}, {"name": "chem"}, {"name": "../x"}):
        with pytest.raises(ValidationError):
            ask_for_folder(astro, cluster, people.admin, **asked)
    chem.folders.all().delete()
    with pytest.raises(ValidationError, match="short name"):
        ask_for_folder(astro, cluster, people.coordinator, name="Chem")
