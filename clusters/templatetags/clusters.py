from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from accounts.models import Membership
from clusters import wording
from clusters.models import Cluster, Grant, Login, Routine

register = template.Library()

register.filter(wording.wait_reason)


@register.filter
def duration(seconds: int | None) -> str:
    """The two largest units: 2 d 4 h, 5 min 3 s."""
    if seconds is None:
        return ""
    parts = [
        (seconds // 86400, _("%d d")),
        (seconds // 3600 % 24, _("%d h")),
        (seconds // 60 % 60, _("%d min")),
        (seconds % 60, _("%d s")),
    ]
    while len(parts) > 1 and not parts[0][0]:
        del parts[0]
    return " ".join(unit % number for index, (number, unit) in enumerate(parts[:2]) if number or not index)


@register.filter
def seconds_until(start: datetime | None, end: datetime | None = None) -> int | None:
    return max(int(((end or timezone.now()) - start).total_seconds()), 0) if start else None


@register.filter
def gib(mib: int) -> str:
    return number_format(round(mib / 1024) if mib % 1024 == 0 or mib > 10240 else round(mib / 1024, 1))


@register.simple_tag
def default_grant(login: Login) -> Grant | None:
    return login.grants.filter(account=login.cluster.default_account).first()


@register.simple_tag
def grants_for(membership: Membership) -> list[Grant]:
    if membership.is_superseded or membership.state == Membership.State.DECLINED:
        return []
    accounts = set(membership.project.partitions.values_list("cluster_id", "account"))
    grants = Grant.objects.filter(login__user=membership.user).select_related("login__cluster")
    return [grant for grant in grants if (grant.login.cluster_id, grant.account) in accounts]


@register.simple_tag
def access_error(cluster: Cluster) -> str:
    """Why no decision is reaching the cluster, if that is so."""
    return cluster.routines.filter(name=Routine.ACCESS).values_list("error", flat=True).first() or ""
