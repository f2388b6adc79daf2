"""A supervisor confirms their group. Their delegate or staff may do it for them."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.audit.changes import difference
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from adoption.models import GroupReview, Review
from core.errors import Conflict


@transaction.atomic
def confirm(group: GroupReview, actor: User, shown: Collection[int], staying: Collection[int], version: str) -> None:
    """Only the people whom the page had `shown` can have left. `version` is that of the answer which it showed.

    Raises ValidationError if someone has answered since. While the review lasts, an answer can be corrected.
    """
    if not GroupReview.objects.visible_to(actor).filter(pk=group.pk).exists():
        raise PermissionDenied
    group.refresh_from_db(from_queryset=GroupReview.objects.select_for_update())
    if not Review.objects.filter(pk=group.review_id, is_open=True).exists():
        raise Conflict(_("This review has ended."))
    if version != group.version:
        words = _("%(name)s has answered meanwhile. Your selection is not saved yet: check it, and confirm again.")
        raise ValidationError(words % {"name": group.answerer})
    before, judged = set(group.leavers.all()), set(group.students.filter(pk__in=shown))
    after = (before - judged) | {person for person in judged if person.pk not in staying}
    group.leavers.set(after)
    group.answered_at, group.answerer = timezone.now(), actor
    group.save()
    changes = difference(*({"left": sorted(person.username for person in people)} for people in (before, after)))
    people = {group.supervisor, *(before ^ after)}
    AuditEvent.record(actor, AuditEvent.Action.GROUP_CONFIRMED, group, changes=changes, people=people)
    left, stayed = sorted(after - before, key=str), sorted(before - after, key=str)
    for person in User.objects.staff().exclude(pk=actor.pk) if before != after else ():
        queue_mail(person.email, "adoption/mail/review_leavers.txt", group=group, actor=actor, left=left, stayed=stayed)


def leavers(review: Review) -> QuerySet[User]:
    """Not someone who has been handed to another supervisor since."""
    said = GroupReview.leavers.through.objects.filter(groupreview__review=review)
    return User.objects.filter(pk__in=said.filter(groupreview__supervisor=F("user__supervisor")).values("user"))
