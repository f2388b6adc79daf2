from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models.request import Request
from accounts.models.user import User

RESERVED_SLUGS = {"new"}
# How many levels below their own project a coordinator's rights reach. Each costs a join.
LEVELS_BELOW = 5


def lineage(project_field: str = "") -> list[str]:
    """The lookups of a project, or of the queried one, and of those above it. The nearest comes first."""
    start = [project_field] if project_field else []
    return ["__".join(start + ["parent"] * level) or "pk" for level in range(LEVELS_BELOW + 1)]


def _coordinating(people: "models.QuerySet[User]", project_field: str = "") -> Exists:
    levels = (Q(coordinated_projects=OuterRef(path)) for path in lineage(project_field))
    return Exists(people.filter(Q(*levels, _connector=Q.OR)))


def speaks_for_a_coordinator(user: User, project_field: str) -> Exists:
    """As one, or as the delegate of one. Not of the applicant, who would be choosing their own approver."""
    return _coordinating(User.objects.represented_by(user).exclude(pk=OuterRef("user")), project_field)


def validate_new_slug(slug: str, project: "Project | None" = None) -> None:
    """Not the field's own validator, since a project that has such a name already keeps it."""
    if former := FormerSlug.objects.filter(slug=slug).exclude(project=project and project.pk).first():
        words = gettext("Choose another short name: old links to /projects/%(slug)s/ still lead to %(project)s.")
        raise ValidationError(words % {"slug": slug, "project": former.project})
    if slug in RESERVED_SLUGS:
        raise ValidationError(gettext("Choose another short name: /projects/%s/ is one of the portal's pages.") % slug)


class ProjectQuerySet(models.QuerySet["Project"]):
    def active(self) -> "ProjectQuerySet":
        return self.filter(archived_at=None)

    def known_as(self, slug: str) -> "ProjectQuerySet":
        """By its short name, or by one that it had. There is at most one."""
        return self.filter(Q(slug=slug) | Q(pk__in=FormerSlug.objects.filter(slug=slug).values("project")))

    def coordinated_by(self, user: User) -> "ProjectQuerySet":
        """As in Slurm, a coordinator of a project is one of the projects below it too."""
        return self.filter(_coordinating(User.objects.filter(pk=user.pk)))

    def joined_by(self, user: User) -> "ProjectQuerySet":
        """As a member or as a coordinator."""
        return self.active().filter(
            Q(pk__in=user.memberships.granted().values("project")) | Q(_coordinating(User.objects.filter(pk=user.pk)))
        )


class Project(models.Model):
    """A group with scheduler accounts, partitions, or both. Which ones is recorded in `clusters`."""

    slug = models.SlugField(_("short name"), unique=True)
    name = models.CharField(_("name"), max_length=150)
    description = models.TextField(_("description"), blank=True)
    acknowledgement = models.TextField(
        _("acknowledgement"), blank=True, help_text=_("The text to quote in papers that used the project's nodes.")
    )
    coordinators = models.ManyToManyField(
        User, related_name="coordinated_projects", blank=True, verbose_name=_("coordinators")
    )
    parent = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="children", verbose_name=_("part of")
    )
    archived_at = models.DateTimeField(null=True, editable=False)
    archive_reason = models.TextField(blank=True, default="", editable=False)

    objects = ProjectQuerySet.as_manager()

    class Meta:
        verbose_name = _("project")
        verbose_name_plural = _("projects")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.slug])

    def clean(self) -> None:
        if self.parent and self in (self.parent, *self.parent.ancestors):
            raise ValidationError({"parent": _("A project cannot be part of itself, or of one of its own parts.")})
        if self.parent and self.parent.is_archived and not self.is_archived:
            raise ValidationError({"parent": _("%(project)s is archived.") % {"project": self.parent}})

    def is_managed_by(self, user: User) -> bool:
        return user.is_staff or Project.objects.coordinated_by(user).filter(pk=self.pk).exists()

    @property
    def ancestors(self) -> list["Project"]:
        """The nearest comes first."""
        found, project = [], self.parent
        while project and project not in found:
            found.append(project)
            project = project.parent
        return found

    @property
    def is_archived(self) -> bool:
        return self.archived_at is not None

    @property
    def slugs(self) -> list[str]:
        """Its short name, and those that it had."""
        return [self.slug, *self.former_slugs.values_list("slug", flat=True)]

    def lock(self) -> None:
        """Until the transaction ends. It also reads the row again."""
        self.refresh_from_db(from_queryset=Project.objects.select_for_update())


class FormerSlug(models.Model):
    """A short name that a project had. Links, site files and programs that use it still find the project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="former_slugs")
    slug = models.SlugField(unique=True)

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.slug


class MembershipQuerySet(models.QuerySet["Membership"]):
    def visible_to(self, user: User) -> "MembershipQuerySet":
        if user.is_staff:
            return self.all()
        return self.filter(Q(user=user) | speaks_for_a_coordinator(user, "project"))

    def pending(self) -> "MembershipQuerySet":
        return self.filter(state=Membership.State.PENDING)

    def awaiting(self, user: User) -> "MembershipQuerySet":
        return self.visible_to(user).pending().exclude(user=user)

    def granted(self) -> "MembershipQuerySet":
        return self.filter(state__in=Membership.GRANTED)

    def open(self) -> "MembershipQuerySet":
        return self.filter(state__in=Membership.OPEN)


class Membership(Request):
    """One person's request to join a project, and what became of it. Asking again makes a new row."""

    class State(models.TextChoices):
        PENDING = "pending", _("Pending approval")
        APPROVED = "approved", _("Approved, being set up")
        ACTIVE = "active", _("Active")
        DECLINED = "declined", _("Declined")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        REVOKED = "revoked", _("Revoked")
        EXPIRED = "expired", _("Expired")

    kind = "access"

    GRANTED = (State.APPROVED, State.ACTIVE)
    OPEN = (State.PENDING, *GRANTED)

    project = models.ForeignKey(Project, models.PROTECT, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    reason = models.TextField(max_length=2000)
    ends_on = models.DateField(_("expiry date"), null=True, blank=True)
    warned_days = models.PositiveSmallIntegerField(null=True, blank=True, help_text="The last reminder of that day.")
    ended_with_project = models.BooleanField(
        default=False, editable=False, help_text="Archiving revoked it, so restoring the project may bring it back."
    )
    is_adopted = models.BooleanField(
        default=False,
        editable=False,
        help_text="It records access that the person had already. The portal adds none, and removes it at the end.",
    )

    objects = MembershipQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index("created_at", condition=Q(state="pending"), name="memberships_to_decide")]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "user"],
                condition=Q(state__in=["pending", "approved", "active"]),
                name="one_open_membership",
            )
        ]

    def __str__(self) -> str:
        return f"{self.user.username} in {self.project.slug}"

    def get_absolute_url(self) -> str:
        return reverse("access-request", args=[self.pk])

    @property
    def applicant(self) -> tuple[str, str]:
        return str(self.user), self.user.email

    @property
    def asks_for(self) -> str:
        return gettext("Access to %(project)s") % {"project": self.project}

    def approvers(self) -> list[User]:
        """The nearest coordinators who can decide. Those further up may decide too, but are not written to."""
        projects = [self.project, *self.project.ancestors[:LEVELS_BELOW]]
        able = (project.coordinators.filter(is_active=True).exclude(pk=self.user_id) for project in projects)
        return User.objects.to_ask(next(filter(None, able), ()), but=self.user)

    @property
    def was_requested(self) -> bool:
        """A request always has a reason. If not, a coordinator added them."""
        return bool(self.reason)

    @property
    def is_renewable(self) -> bool:
        if self.state == self.State.EXPIRED:
            return not (self.project.is_archived or self.is_superseded)
        return self.is_granted

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @property
    def is_granted(self) -> bool:
        return self.state in self.GRANTED

    @property
    def is_superseded(self) -> bool:
        return self.project.memberships.filter(user=self.user, created_at__gt=self.created_at).exists()
