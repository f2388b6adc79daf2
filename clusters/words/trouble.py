"""Says to a person why something could not be done on the cluster."""

from django.utils.translation import gettext as _

from clusters.powers.gate import HasPower
from clusters.shell import ClusterError


def in_words(error: ClusterError) -> str:
    if isinstance(error, HasPower):
        return _("Your account has elevated privileges, so the portal now needs a key from you. See your profile.")
    return _("The cluster cannot be reached just now: %(error)s") % {"error": error}
