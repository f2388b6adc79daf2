"""What was last read of a person's or a project's quotas. Nothing here uses SSH."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Project, User
from clusters.models import Cluster, Login
from storage.models import QuotaCheck, Reading, StorageSettings
from storage.quotas.places import project_places

# How old a check may be before a page asks for another.
FOR_A_WARNING = timedelta(minutes=15)
FOR_A_LOOK = timedelta(minutes=1)


@dataclass(frozen=True)
class Standing:
    login: Login
    check: QuotaCheck
    readings: list[Reading]
    lasts: timedelta

    @property
    def is_due(self) -> bool:
        """Whether a page that shows it should ask for a check. Someone who was warned may have made room since."""
        tried_at, lasts = self.check.tried_at, FOR_A_LOOK if self.warnings else self.lasts
        return not self.check.asked_at and (tried_at is None or tried_at < timezone.now() - lasts)

    @property
    def is_awaited(self) -> bool:
        return self.is_due or bool(self.check.asked_at)

    @property
    def warnings(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.needs_warning]


def standings_of(user: User, cluster: Cluster | None = None, lasts: timedelta = FOR_A_LOOK) -> list[Standing]:
    """One for each cluster on which they have a working login."""
    clusters = Cluster.objects.visible_to(user).connected().filter(is_read_only=False, restored_at=None)
    logins = user.logins.filter(cluster__in=clusters, state=Login.State.READY).select_related("cluster", "quota_check")
    return [
        Standing(
            login,
            getattr(login, "quota_check", None) or QuotaCheck(login=login),
            list(login.quota_readings.select_related("project")),
            lasts,
        )
        for login in (logins.filter(cluster=cluster) if cluster else logins)
    ]


def may_see(project: Project, user: User) -> bool:
    return user.is_staff or Project.objects.joined_by(user).filter(pk=project.pk).exists()


def readings_of(project: Project, actor: User) -> list[Reading]:
    """One for each folder: the actor's own if it is good and recent, and otherwise the best of any member's."""

    def rank(reading: Reading) -> tuple[bool, bool, datetime]:
        is_good = not reading.problem and reading.read_at > timezone.now() - FOR_A_WARNING
        return is_good, is_good and reading.login.user_id == actor.pk, reading.read_at

    if not may_see(project, actor):
        raise PermissionDenied(_("Only a project's members see its storage."))
    readings = project.quota_readings.filter(login__cluster__in=Cluster.objects.visible_to(actor))
    # What a cluster said to another member in place of figures may name them, or come from their own login files.
    has_figures = Q(used_bytes__isnull=False) | Q(used_files__isnull=False)
    readings = readings.filter(Q(login__user=actor) | Q(problem="") | has_figures)
    ranked = sorted(readings.select_related("login__cluster"), key=rank)
    for reading in ranked:
        reading.problem = reading.problem if reading.login.user_id == actor.pk else ""
    best = {(reading.login.cluster_id, reading.name, reading.path): reading for reading in ranked}
    # A member who never looks again keeps readings of folders that the site no longer lists.
    listed = [
        (cluster.pk, place.file_system.name, place.path)
        for cluster in sorted({reading.login.cluster for reading in ranked}, key=lambda cluster: cluster.pk)
        for place in project_places(project, StorageSettings.of(cluster), project.folders.ready())
    ]
    return [best[key] for key in listed if key in best]
