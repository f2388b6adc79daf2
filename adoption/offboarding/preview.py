"""What a person holds, in the portal and on each cluster. It reads only the database."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from accounts.models import Membership, Project, User
from adoption.models import HomeCopy, HomeSurvey, Offboarding, SchedulerRoles
from adoption.offboarding import homes
from clusters.models import Catalog, Closure, Login, Partition, QueueEntry
from clusters.schedulers.values import QUEUED_STATES

SHOWN_JOBS = 10


@dataclass(frozen=True)
class Holdings:
    """On one cluster, as the last polls saw it."""

    login: Login

    @cached_property
    def job_count(self) -> int:
        """An array counts once."""
        return self.login.cluster.queue.filter(**self._queued).count()

    @cached_property
    def jobs(self) -> list[QueueEntry]:
        return list(self.login.cluster.queue.filter(**self._queued)[:SHOWN_JOBS])

    @cached_property
    def reservations(self) -> list[str]:
        """Those that name them. On PBS a reservation is a queue."""
        catalog = Catalog.objects.filter(cluster=self.login.cluster).values_list("reservations", flat=True).first()
        of_slurm = [row["name"] for row in catalog or [] if self.login.name in row["users"]]
        return of_slurm + [queue.name for queue in self._listing_queues if queue.reservation]

    @cached_property
    def associations(self) -> list[str]:
        """Slurm's accounts, or the PBS queues that list them."""
        return sorted(self.login.accounts) + [queue.name for queue in self._listing_queues if not queue.reservation]

    @cached_property
    def shares(self) -> int:
        """How many they have given. Only they can take those back, and staff are not shown the folders' names."""
        return self.login.shares.in_place().count()

    @property
    def roles(self) -> SchedulerRoles | None:
        return getattr(self.login, "scheduler_roles", None)

    @property
    def closure(self) -> Closure | None:
        """For as long as some part of their suspension has not been read back."""
        return getattr(self.login, "closure", None)

    @property
    def is_blocked(self) -> bool:
        return not self.login.user.is_active and (self.closure is None or self.closure.is_blocked)

    @property
    def is_closed(self) -> bool:
        return self.login.state == Login.State.CLOSED and not (self.login.is_lock_unchecked or self.closure)

    @property
    def survey(self) -> HomeSurvey | None:
        return getattr(self.login, "home_survey", None)

    @property
    def is_measuring(self) -> bool:
        return bool(self.survey and self.survey.is_wanted and not self.login.cluster.is_retired)

    @cached_property
    def copies(self) -> list[HomeCopy]:
        """The latest plan for the home, and any earlier copy that was made."""
        rows = list(self.login.home_copies.select_related("recipient", "notice"))
        return rows[:1] + [row for row in rows[1:] if row.state == HomeCopy.State.COMPLETED]

    @property
    def is_copied(self) -> bool:
        return any(row.state == HomeCopy.State.COMPLETED for row in self.copies)

    @property
    def is_at_rest(self) -> bool:
        return not (self.is_measuring or any(row.is_open for row in self.copies))

    @cached_property
    def obstacle(self) -> str:
        return homes.obstacle(self.login)

    @property
    def plans(self) -> list[HomeCopy.Plan]:
        """Those that staff can choose now."""
        if self.obstacle or not self.is_at_rest:
            return []
        return [plan for plan in HomeCopy.Plan if plan in self.login.home_survey.plans]

    @property
    def notice_address(self) -> str:
        return homes.notice_address(self.login)

    @property
    def _queued(self) -> dict[str, object]:
        return {"owner": self.login.name, "is_listed": True, "state__in": QUEUED_STATES}

    @cached_property
    def _listing_queues(self) -> list[Partition]:
        queues = self.login.cluster.partitions.filter(allowed_users__isnull=False)
        return [queue for queue in queues if self.login.name in (queue.allowed_users or [])]


@dataclass(frozen=True)
class Preview:
    person: User

    @cached_property
    def offboarding(self) -> Offboarding | None:
        return Offboarding.objects.filter(user=self.person).select_related("actor").first()

    @cached_property
    def clusters(self) -> list[Holdings]:
        return [Holdings(login) for login in homes.logins_of(self.person)]

    @cached_property
    def keys(self) -> list[str]:
        return [str(key) for key in self.person.ssh_keys.all()]

    @cached_property
    def tokens(self) -> int:
        return self.person.api_tokens.count()

    @cached_property
    def memberships(self) -> list[Membership]:
        return list(self.person.memberships.open().select_related("project").order_by("project__name"))

    @cached_property
    def coordinated(self) -> list[Project]:
        return list(self.person.coordinated_projects.active())

    @cached_property
    def students(self) -> list[User]:
        """One whose account is closed keeps them as the supervisor on record."""
        return list(self.person.students.filter(is_active=True))

    @cached_property
    def stands_in_for(self) -> list[User]:
        return list(User.objects.filter(delegate=self.person))

    @property
    def version(self) -> str:
        """Of what offboarding would take away for good."""
        rows = (self.memberships, self.coordinated, self.students)
        held = [[row.pk for row in some] for some in rows], self.person.is_staff, self.person.is_supervisor
        return sha256(repr(held).encode()).hexdigest()[:16]
