"""The yearly review, in which each supervisor says who is still in their group."""

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.models import User


class ReviewCalendar(models.Model):
    """There is at most one row. Starting a review locks it."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    next_on = models.DateField(null=True, blank=True, help_text="With null, only staff start a review.")

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_review_calendar")]

    def __str__(self) -> str:
        return "yearly review"


class Review(models.Model):
    started_at = models.DateTimeField(default=timezone.now)
    is_open = models.BooleanField(default=True)
    reminders_sent = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["is_open"], condition=Q(is_open=True), name="one_open_review")]

    def __str__(self) -> str:
        return f"yearly review of {timezone.localdate(self.started_at)}"


class GroupReviewQuerySet(models.QuerySet["GroupReview"]):
    def represented_by(self, user: User) -> "GroupReviewQuerySet":
        """Their own, and those of the supervisors whose delegate they are today."""
        return self.filter(supervisor__in=User.objects.professors_represented_by(user))

    def visible_to(self, user: User) -> "GroupReviewQuerySet":
        return self.all() if user.is_staff else self.represented_by(user)

    def unanswered(self) -> "GroupReviewQuerySet":
        return self.filter(review__is_open=True, answered_at=None)


class GroupReview(models.Model):
    """One supervisor's part in a review."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="groups")
    supervisor = models.ForeignKey(User, models.CASCADE, related_name="+")
    answered_at = models.DateTimeField(null=True)
    answerer = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    leavers = models.ManyToManyField(User, related_name="+", help_text="Said to have left. That closes no account.")

    objects = GroupReviewQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["review", "supervisor"], name="asked_once_in_a_review")]

    def __str__(self) -> str:
        return f"the group of {self.supervisor.username}"

    def get_absolute_url(self) -> str:
        return reverse("group-review", args=[self.pk])

    @property
    def students(self) -> models.QuerySet[User]:
        """As the group is now."""
        return self.supervisor.students.filter(is_active=True)

    @property
    def version(self) -> str:
        return self.answered_at.isoformat() if self.answered_at else ""
