from collections.abc import Callable

from django import template
from django.template.defaultfilters import date, filesizeformat
from django.utils import timezone
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from accounts.models import Project, User
from clusters.models import Cluster
from core import lossless
from storage.models import Reading
from storage.quotas import standing
from storage.quotas.figures import Allowance, Level

register = template.Library()

TONES = {Level.NEARLY_FULL: "wait", Level.IN_GRACE: "wait", Level.FULL: "bad"}

register.filter("legible_path", lossless.legible)


@register.filter
def grouped(count: int) -> str:
    return number_format(count, force_grouping=True)


@register.simple_tag
def standings_to_warn_of(user: User, cluster: Cluster | None) -> list[standing.Standing]:
    return standing.standings_of(user, cluster, standing.FOR_A_WARNING) if user.login_on else []


@register.simple_tag
def project_storage(project: Project, user: User) -> dict[str, object] | None:
    """None for anyone who may not see it. The reader's own checks keep it fresh."""
    if project.is_archived or not standing.may_see(project, user):
        return None
    own = standing.standings_of(user, lasts=standing.FOR_A_WARNING)
    is_awaited = any(one.is_awaited for one in own)
    return {"readings": standing.readings_of(project, user), "standings": own, "is_settled": not is_awaited}


@register.inclusion_tag("storage/_allowance.html")
def allowances_of(reading: Reading) -> dict[str, object]:
    badges = {Level.NEARLY_FULL: _("Nearly full"), Level.IN_GRACE: _("Over quota"), Level.FULL: _("Full")}
    rows = [
        {
            "title": title,
            "allowance": allowance,
            "used": write(allowance.used),
            "limit": allowance.limit and write(allowance.limit),
            "hard": write(allowance.hard) if allowance.hard and allowance.may_pass_limit else "",
            "badge": badges.get(allowance.level),
            "tone": TONES.get(allowance.level, ""),
            "grace": _grace(allowance),
        }
        for title, allowance, write in _kinds(reading)
    ]
    return {"rows": rows, "is_partial": reading.is_partial}


@register.filter
def warning_of(reading: Reading) -> str:
    sentences = []
    for allowance, words, write in (
        (reading.space, _("%(used)s of the quota of %(limit)s is in use (%(percent)d%%)."), filesizeformat),
        (reading.files, _("It has %(used)s of the %(limit)s files that the quota allows (%(percent)d%%)."), grouped),
    ):
        if allowance and allowance.limit and allowance.is_tight:
            figures = {"used": write(allowance.used), "limit": write(allowance.limit), "percent": allowance.percent}
            sentences += [words % figures, _grace(allowance)]
    if reading.is_disk_full:
        words = _("The whole disk, which everyone shares, has only %(free)s free.")
        sentences.append(words % {"free": filesizeformat(reading.disk_free_bytes or 0)})
    is_full = is_out_of_room(reading)
    sentences.append(_("Jobs that write there will fail.") if is_full else _("Jobs that write there may fail."))
    return " ".join(dict.fromkeys(filter(None, sentences)))


@register.filter
def is_out_of_room(reading: Reading) -> bool:
    return any(allowance.level == Level.FULL for _title, allowance, _write in _kinds(reading))


def _kinds(reading: Reading) -> list[tuple[str, Allowance, Callable[[int], str]]]:
    kinds: list[tuple[str, Allowance | None, Callable[[int], str]]]
    kinds = [(_("Space"), reading.space, filesizeformat), (_("Number of files"), reading.files, grouped)]
    return [(title, allowance, write) for title, allowance, write in kinds if allowance]


def _grace(allowance: Allowance) -> str:
    ends_at = allowance.grace_ends_at
    if ends_at and allowance.level == Level.IN_GRACE:
        words = _("Get back under the quota by %(when)s, when the grace period ends.")
        return words % {"when": date(timezone.localtime(ends_at), "Y-m-d H:i T")}
    if ends_at and allowance.level == Level.FULL and ends_at <= timezone.now():
        return _("The grace period has ended.")
    return ""
