"""Starts a review, reminds those who have not answered, and ends it."""

from datetime import date, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.audit.changes import audited
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from adoption.models import GroupReview, Review, ReviewCalendar
from core.errors import Conflict
from core.staff import require_staff
from core.turns import CALENDAR

REMIND_AFTER = (timedelta(days=7), timedelta(days=21))
# The calendar does not ask again so soon after staff have.
RECENT = timedelta(days=60)

Action = AuditEvent.Action


def supervisors_to_ask() -> QuerySet[User]:
    return User.objects.supervisors().filter(pk__in=User.objects.filter(is_active=True).values("supervisor"))


@transaction.atomic
def start(actor: User) -> Review:
    require_staff(actor)
    _locked_calendar()
    if Review.objects.filter(is_open=True).exists():
        raise Conflict(_("A review is under way already. End it before you start another."))
    if not supervisors_to_ask().exists():
        raise Conflict(_("No supervisor has any students, so there is nobody to ask."))
    return _start(actor)


@transaction.atomic
def end(review: Review, actor: User) -> None:
    """It takes no more answers, and reminds nobody."""
    require_staff(actor)
    if not Review.objects.filter(pk=review.pk, is_open=True).update(is_open=False):
        raise Conflict(_("This review has ended."))
    AuditEvent.record(actor, Action.REVIEW_ENDED, review)


@transaction.atomic
def schedule(actor: User, next_on: date | None) -> None:
    """A review starts on that day, and on the same day of each later year."""
    require_staff(actor)
    calendar = _locked_calendar()
    with audited(actor, Action.RECORD_EDITED, calendar, ["next_on"]):
        calendar.next_on = next_on
        calendar.save()


def start_if_due() -> None:
    today = timezone.localdate()
    with transaction.atomic():
        calendar = ReviewCalendar.objects.select_for_update().filter(next_on__lte=today).first()
        if not (calendar and calendar.next_on):
            return
        while calendar.next_on <= today:
            calendar.next_on = _a_year_after(calendar.next_on)
        calendar.save()
        if supervisors_to_ask() and not Review.objects.filter(started_at__gt=timezone.now() - RECENT):
            Review.objects.filter(is_open=True).update(is_open=False)
            _start(None)


@transaction.atomic
def remind() -> None:
    """After an outage, the reminders that were missed make one."""
    for review in Review.objects.filter(is_open=True).select_for_update():
        due = sum(review.started_at + wait <= timezone.now() for wait in REMIND_AFTER)
        if Review.objects.filter(pk=review.pk, reminders_sent__lt=due).update(reminders_sent=due):
            for group in review.groups.unanswered().filter(supervisor__in=supervisors_to_ask()):
                _ask(group, is_reminder=True)


def _start(actor: User | None) -> Review:
    review = Review.objects.create()
    AuditEvent.record(actor, Action.REVIEW_STARTED, review)
    for supervisor in supervisors_to_ask():
        _ask(review.groups.create(supervisor=supervisor), is_reminder=False)
    return review


def _ask(group: GroupReview, *, is_reminder: bool) -> None:
    context = {"group": group, "count": group.students.count(), "is_reminder": is_reminder}
    for person in (group.supervisor, group.supervisor.current_delegate):
        if person and person.email:
            queue_mail(person.email, "adoption/mail/review.txt", caused_by=CALENDAR, reader=person, **context)


def _locked_calendar() -> ReviewCalendar:
    return ReviewCalendar.objects.select_for_update().get_or_create(pk=1)[0]


def _a_year_after(day: date) -> date:
    return date(day.year + 1, day.month, 28 if (day.month, day.day) == (2, 29) else day.day)
