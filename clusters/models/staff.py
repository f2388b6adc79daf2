"""What staff say to everyone, and do to other people's jobs and to nodes."""

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.models.access import Login
from clusters.models.cluster import Cluster


class AnnouncementQuerySet(models.QuerySet["Announcement"]):
    def current(self, reader: User | None = None) -> "AnnouncementQuerySet":
        """Maintenance is announced from when it is known, and anything else from its start.

        Where reservations are private, those that the scheduler announced are for staff alone.
        """
        now = timezone.now()
        rows = self.filter(Q(ends_at=None) | Q(ends_at__gt=now), Q(is_maintenance=True) | Q(starts_at__lte=now))
        rows = rows.filter(Q(cluster=None) | Q(cluster__in=Cluster.objects.visible_to(reader)))
        if reader and reader.is_staff:
            return rows
        return rows.exclude(from_scheduler=True, cluster__in=Cluster.objects.filter(privacy__reservations=True))

    def public(self) -> "AnnouncementQuerySet":
        """Those that staff have chosen to show to people who are not signed in."""
        return self.current().filter(is_public=True, from_scheduler=False)

    def about(self, cluster: Cluster) -> "AnnouncementQuerySet":
        return self.filter(Q(cluster=None) | Q(cluster=cluster))


class Announcement(models.Model):
    cluster = models.ForeignKey(
        Cluster,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("cluster"),
        help_text=_("Leave it empty for all."),
    )
    text = models.TextField(_("text"), max_length=2000)
    is_maintenance = models.BooleanField(
        _("maintenance"),
        default=False,
        help_text=_(
            "Shows it from now on, and warns whoever composes a job that would overlap it. It stops no job by itself: "
            "for that, make a maintenance reservation in the scheduler, which the portal then announces."
        ),
    )
    is_public = models.BooleanField(
        _("public"), default=False, help_text=_("Shows it on the sign-in page too, where anyone can read it.")
    )
    starts_at = models.DateTimeField(_("start"), default=timezone.now)
    ends_at = models.DateTimeField(_("end"), null=True, blank=True)
    nodes = models.JSONField(default=list, editable=False, help_text="Empty is all.")
    from_scheduler = models.BooleanField(default=False, editable=False)

    objects = AnnouncementQuerySet.as_manager()

    class Meta:
        verbose_name = _("announcement")
        verbose_name_plural = _("announcements")
        ordering = ["starts_at", "pk"]

    def __str__(self) -> str:
        return self.text[:80]

    def clean(self) -> None:
        if self.ends_at and self.starts_at and self.ends_at <= self.starts_at:
            raise ValidationError({"ends_at": _("The end must come after the start.")})


class Intervention(models.Model):
    class Action(models.TextChoices):
        CANCEL = "cancel", _("Cancel")
        HOLD = "hold", _("Hold")
        RELEASE = "release", _("Release")
        DRAIN = "drain", _("Drain")
        RESUME = "resume", _("Resume")

    class State(models.TextChoices):
        WANTED = "wanted", _("In progress")
        COMPLETED = "completed", _("Done")
        FAILED = "failed", _("Not done")

    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="interventions")
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    action = models.CharField(max_length=8, choices=Action)
    target = models.TextField(help_text="A node's name, or a job's id.")
    owner = models.TextField(blank=True, help_text="With `submitted_at`, it tells the job from a later one of that id.")
    submitted_at = models.DateTimeField(null=True, blank=True)
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=16, choices=State, default=State.WANTED)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["cluster", "target"])]

    def __str__(self) -> str:
        return f"{self.target} on {self.cluster.slug}"

    @property
    def login(self) -> Login | None:
        """That of the job's owner, under whom the audit log files this."""
        return self.cluster.logins.filter(name=self.owner).exclude(state=Login.State.TAKEN).first()

    @property
    def is_on_node(self) -> bool:
        return self.action in (self.Action.DRAIN, self.Action.RESUME)
