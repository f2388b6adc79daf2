"""Whether a job can end before maintenance takes the nodes that it could run on."""

from collections.abc import Callable
from functools import partial

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from clusters.models import Announcement
from clusters.schedulers.scripts import Component, Problems
from core.formats import duration
from jobs.composer.context import ComposerContext

# The job has yet to be submitted, and to start.
LEEWAY_SECONDS = 300


def check(context: ComposerContext, asked: Component, problems: Problems, patch: Callable[..., str]) -> None:
    sent_to = context.offer_for(asked)
    amounts = {"time_seconds": asked.time_seconds} if asked.time_seconds else {}
    if asked.reservation or not (offer := sent_to and (context.landing(sent_to, amounts) or sent_to)):
        return
    partition, nodes = offer.partition, {node.name for node in offer.capacity.nodes}
    seconds = (
        asked.time_seconds if asked.time_seconds is not None else partition.default_seconds or partition.max_seconds
    )
    for outage in Announcement.objects.current(context.login.user).about(context.cluster).filter(is_maintenance=True):
        if outage.nodes and not (nodes and nodes <= set(outage.nodes)):
            continue
        left = int((outage.starts_at - timezone.now()).total_seconds())
        if not seconds or seconds > left:
            shorter = (left - LEEWAY_SECONDS) // 60 * 60
            fix = partial(patch, time_seconds=shorter) if shorter > 0 else None
            # Translators: a format of Django's date filter, as are the others that begin with "D ".
            start = date_format(timezone.localtime(outage.starts_at), _("D j M, H:i T"))
            problems.warn(
                asked.line_of("time_seconds"), "maintenance", fix, start=start, mended=duration(max(shorter, 0))
            )
            return
