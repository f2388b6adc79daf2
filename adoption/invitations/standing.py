"""How far each imported person has come."""

from collections import Counter

from django.db.models import Case, Q, QuerySet, TextChoices, Value, When
from django.utils.translation import gettext_lazy as _

from clusters.models import Cluster, ImportedLogin, Login


class Standing(TextChoices):
    JOINED = "joined", _("Joined")
    SIGNED_IN = "signed_in", _("Signed in, not verified")
    INVITED = "invited", _("Invited")
    NOT_INVITED = "not_invited", _("Not invited")
    NO_ADDRESS = "no_address", _("No address")
    CLOSED = "closed", _("Account closed")


STANDING = Case(
    When(login__user__is_active=False, then=Value(Standing.CLOSED)),
    When(~Q(login__proof__in=Login.NOT_PROOFS), then=Value(Standing.JOINED)),
    When(login__user__last_login__isnull=False, then=Value(Standing.SIGNED_IN)),
    When(login__user__email="", then=Value(Standing.NO_ADDRESS)),
    When(invited_at__isnull=False, then=Value(Standing.INVITED)),
    default=Value(Standing.NOT_INVITED),
)


def imported_on(cluster: Cluster) -> QuerySet[ImportedLogin]:
    """Each with its `standing`."""
    rows: QuerySet[ImportedLogin] = cluster.imported.filter(login__is_undone=False).annotate(standing=STANDING)
    return rows


def tally(cluster: Cluster) -> list[tuple[Standing, int]]:
    counts = Counter(imported_on(cluster).values_list(STANDING, flat=True))
    return [(standing, counts[standing]) for standing in Standing if counts[standing]]


def invitable(rows: QuerySet[ImportedLogin]) -> QuerySet[ImportedLogin]:
    waiting = rows.filter(login__proof=Login.Proof.NONE, login__is_undone=False, login__user__is_active=True)
    return waiting.exclude(login__user__email="")
