"""The time limits that a partition takes, in words."""

from django.utils.translation import gettext as _

from clusters.models import Partition
from clusters.schedulers.values import Scope
from core.formats import duration


def time_range(partition: Partition) -> str:
    least, most = partition.bounds(Scope.LEAST).get("time_seconds"), partition.max_seconds
    # A range that takes up where another ends starts a second later.
    times = {"least": duration(least and least - least % 60), "most": duration(most)}
    if not least:
        return _("up to %(most)s") % times if most else _("any time limit")
    if least % 60:
        return (_("over %(least)s, up to %(most)s") if most else _("over %(least)s")) % times
    return (_("%(least)s to %(most)s") if most else _("%(least)s or more")) % times
