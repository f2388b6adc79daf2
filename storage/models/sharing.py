import uuid

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Project, User
from clusters.models import Cluster, Login
from storage.sharing.words import explain


class ShareQuerySet(models.QuerySet["Share"]):
    def with_people(self) -> "ShareQuerySet":
        return self.select_related("owner__user", "owner__cluster", "colleague__user", "project")

    def on(self, cluster: Cluster) -> "ShareQuerySet":
        return self.filter(owner__cluster=cluster).with_people()

    def in_place(self) -> "ShareQuerySet":
        """Those that have entries on the cluster, or may have."""
        return self.filter(state__in=Share.ON_THE_CLUSTER)

    def changeable(self) -> "ShareQuerySet":
        """Nobody can act as an owner whose account is closed, so their shares stay as they are."""
        return self.in_place().filter(owner__state=Login.State.READY, owner__user__is_active=True)

    def given_by(self, user: User) -> "ShareQuerySet":
        return self.filter(owner__user=user, owner__cluster__in=Cluster.objects.visible_to(user)).with_people()

    def received_by(self, user: User) -> "ShareQuerySet":
        theirs = Q(colleague__user=user) | Q(project__in=user.memberships.granted().values("project"))
        active = self.filter(theirs, state=Share.State.ACTIVE, owner__cluster__in=Cluster.objects.visible_to(user))
        return active.exclude(owner__user=user).exclude(reason__has_key="cause").with_people()


class Share(models.Model):
    """One folder of a person's, opened to a colleague or to a project's group. Only its owner sees it fail or end."""

    class State(models.TextChoices):
        GIVING = "giving", _("Being shared")
        ACTIVE = "active", _("Shared")
        REFUSED = "refused", _("Not shared")
        TAKING = "taking", _("Being taken back")
        ENDED = "ended", _("No longer shared")

    TONES = {State.GIVING: "wait", State.TAKING: "wait", State.ACTIVE: "good", State.REFUSED: "bad"}
    UNDER_WAY = (State.GIVING, State.TAKING)
    ON_THE_CLUSTER = (*UNDER_WAY, State.ACTIVE)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(Login, models.PROTECT, related_name="shares")
    path = models.TextField(help_text="Absolute, and through no link.")
    colleague = models.ForeignKey(Login, models.PROTECT, null=True, related_name="received_shares")
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="shares")
    group = models.CharField(max_length=64, blank=True, help_text="The project's, when it was shared.")
    can_write = models.BooleanField(default=False)

    state = models.CharField(max_length=8, choices=State, default=State.GIVING)
    reason = models.JSONField(default=dict, help_text="Why it was refused, shut or ended: a cause, and its paths.")
    problem = models.TextField(blank=True, help_text="Why the last try failed. It is tried again.")
    record = models.JSONField(null=True, help_text="Where its entries are, in case the owner's journal is lost.")
    left_alone = models.PositiveBigIntegerField(default=0, help_text="Links, and what others own.")
    created_at = models.DateTimeField(default=timezone.now)
    changed_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)

    objects = ShareQuerySet.as_manager()

    class Meta:
        ordering = ["path", "created_at"]
        constraints = [
            models.CheckConstraint(
                condition=Q(colleague=None, project__isnull=False) | Q(colleague__isnull=False, project=None),
                name="shared_with_a_colleague_or_a_project",
            )
        ]

    def __str__(self) -> str:
        """For the audit log, which shows no administrator the name of anyone's folder."""
        return f"{self.owner} with {self.colleague.name if self.colleague else self.group}"

    def get_absolute_url(self) -> str:
        return reverse("share", query=self._place)

    def if_unchanged(self) -> ShareQuerySet:
        """Its own row, unless its owner has changed that since it was read."""
        return Share.objects.filter(pk=self.pk, changed_at=self.changed_at)

    def move(self, state: str, **fields: object) -> bool:
        now = timezone.now()
        return bool(
            self.if_unchanged().update(**{"state": state, "problem": "", "changed_at": now, "due_at": now} | fields)
        )

    @property
    def folder_url(self) -> str:
        return reverse("files", query=self._place)

    @property
    def recipient(self) -> str:
        """A colleague goes by their login, which is all that the owner had to know."""
        return self.colleague.name if self.colleague else str(self.project)

    @property
    def tone(self) -> str:
        if self.state == self.State.ACTIVE and self.reason:
            return "wait"
        return self.TONES.get(self.State(self.state), "plain")

    @property
    def is_under_way(self) -> bool:
        return self.state in self.UNDER_WAY

    @property
    def is_given(self) -> bool:
        return self.state in (self.State.GIVING, self.State.ACTIVE)

    @property
    def reason_words(self) -> str:
        return explain(self.reason) if self.reason else ""

    @property
    def _place(self) -> dict[str, str]:
        return {"cluster": self.owner.cluster.slug, "path": self.path}
