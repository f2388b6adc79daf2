"""A share ends or pauses when the people in it change. Touches only the database."""

from typing import Any

from django.db.models import Q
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
    """A share with a colleague pauses while their account is closed. One with a project ends when its owner leaves."""
    shares, groups = Share.objects.on(cluster), set(groups_by_project(cluster))
    given = shares.filter(state__in=[State.GIVING, State.ACTIVE])
    members = set(
        Membership.objects.granted().filter(project__in=given.values("project")).values_list("user", "project")
    )
    for share in given:
        if share.colleague and share.colleague.is_undone:
            share.move(State.TAKING, reason={"cause": "unlinked"})
        elif share.colleague and not share.colleague.user.is_active:
            share.move(State.TAKING, reason={"cause": "closed"})
        elif share.project_id and not (
            (share.owner.user_id, share.project_id) in members and (share.project_id, share.group) in groups
        ):
            share.move(State.TAKING, reason={"cause": "left"})
    for share in shares.filter(state=State.PAUSED, colleague__user__is_active=True, colleague__is_undone=False):
        share.move(State.GIVING, reason={})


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
