"""The unit in which a page gives use: seconds for a first try, hours for real work."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _


@dataclass(frozen=True)
class Unit:
    name: object
    seconds: int


UNITS = {
    "cores": (Unit(_("Core-hours"), 3600), Unit(_("Core-minutes"), 60), Unit(_("Core-seconds"), 1)),
    "gpus": (Unit(_("GPU-hours"), 3600), Unit(_("GPU-minutes"), 60), Unit(_("GPU-seconds"), 1)),
    "memory": (Unit(_("GiB-hours of memory"), 3600 * 1024),),
    "billing": (Unit(_("Billing hours"), 3600),),
    "ended": (Unit(_("Runs ended"), 1),),
}


def unit_for(resource: str, seconds: int) -> Unit:
    """The largest of which that is at least one. Nothing at all is given in hours."""
    units = UNITS[resource]
    return next((unit for unit in units if seconds >= unit.seconds), units[0])
