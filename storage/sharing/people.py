"""A share ends when the people in it change. Touches only the database."""

from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.dispatch import receiver

from accounts import signals
from accounts.models import Membership
from clusters.models import Cluster, Login
from clusters.models.projects import groups_by_project
from clusters.routines import request_run
from clusters.signals import disowned, undoing
from storage.models import Share

ROUTINE = "shares"

State = Share.State


def follow_people(cluster: Cluster) -> None:
    """None comes back by itself: that would reopen what the owner has closed since, or another folder of its name.

    One whose owner's account is closed cannot be taken back, and so is still listed for those whom it lets in.
    """
    given = Share.objects.on(cluster).filter(state__in=[State.GIVING, State.ACTIVE], owner__user__is_active=True)
    is_member = Exists(Membership.objects.granted().filter(project=OuterRef("project"), user=OuterRef("owner__user")))
    endings = [
        ("unlinked", given.filter(colleague__is_undone=True)),
        ("closed", given.filter(colleague__user__is_active=False)),
        ("left", given.filter(~is_member, colleague=None)),
    ]
    groups = set(given.filter(colleague=None).order_by().values_list("project", "group").distinct())
    for project, group in groups.difference(groups_by_project(cluster)):
        endings.append(("left", given.filter(project=project, group=group)))
    for cause, shares in endings:
        for share in shares:
            share.move(State.TAKING, reason={"cause": cause})


@receiver([signals.closed, signals.reopened, signals.membership_ended])
def look_again(**kwargs: Any) -> None:
    for cluster in Cluster.objects.connected().filter(pk__in=Share.objects.values("owner__cluster")):
        request_run(cluster, ROUTINE)


@receiver(undoing)
def take_back_first(login: Login, **kwargs: Any) -> bool:
    """Whoever shared with this login may have had the wrong person in mind."""
    if is_owed := login.received_shares.changeable().exists():
        request_run(login.cluster, ROUTINE)
    return is_owed


@receiver(disowned)
def forget_shares(login: Login, **kwargs: Any) -> None:
    Share.objects.filter(Q(owner=login) | Q(colleague=login)).delete()
