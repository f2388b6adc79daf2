from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models.user import User


class EnrolmentQuerySet(models.QuerySet["Enrolment"]):
    def visible_to(self, user: User) -> "EnrolmentQuerySet":
        return self if user.is_staff else self.filter(supervisor=user)


class Enrolment(models.Model):
    """A class. Each of its students has an AccountRequest, which begins as an invitation."""

    name = models.CharField(max_length=150)
    supervisor = models.ForeignKey(User, models.PROTECT, related_name="enrolments")
    created_at = models.DateTimeField(default=timezone.now)

    objects = EnrolmentQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        constraints = [models.UniqueConstraint(fields=["supervisor", "name"], name="one_class_of_a_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("class", args=[self.pk])
