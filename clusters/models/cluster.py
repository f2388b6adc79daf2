import re
from collections.abc import Iterable
from datetime import timedelta
from hashlib import sha256

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.encryption import decrypt, new_encrypted_key
from clusters.schedulers import DIALECTS
from clusters.schedulers.protocol import Dialect
from clusters.ssh.keys import public_key_of
from clusters.words.terms import Terms, terms_of
from core.encryption import EncryptedField

# These names become words of sacctmgr's or qmgr's own language, where a comma or a space would start another.
validate_unix_name = RegexValidator(
    r"\A[A-Za-z0-9_][A-Za-z0-9_.@-]*\Z", _("Use letters, digits, dots, hyphens and underscores.")
)
validate_account = RegexValidator(
    r"\A\w[\w.-]*\Z", _("Use letters, digits, dots, hyphens and underscores."), flags=re.ASCII
)
validate_host = RegexValidator(
    r"\A(?:(?:[A-Za-z0-9_][\w-]{0,62}(?:\.|\Z))+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)\Z",
    _("Enter only a host name or IP address, with no user or port."),
    flags=re.ASCII,
)
validate_path = RegexValidator(r"\A/[\w./+-]+\Z", _("Give an absolute path."))
SCHEDULER_TITLES = [(name, dialect.title) for name, dialect in DIALECTS.items()]
PORTS = [MinValueValidator(1), MaxValueValidator(65535)]
A_DAY_AT_MOST = MaxValueValidator(86400)


def validate_bookmarks(rows: list[dict[str, str]]) -> None:
    for row in rows:
        if not (0 < len(row["name"].strip()) <= 100 and re.fullmatch(r"(~|~?/.{0,1000})", row["path"])):
            raise ValidationError(_("Give each bookmark a name, and a path that starts with / or ~."))
        if re.search(r"\$(?!USER\b|\{USER\})", row["path"]):
            raise ValidationError(_("The only variable that a bookmark can use is $USER."))


class Identity(models.TextChoices):
    """How the portal logs in as a person."""

    CERTIFICATE = "certificate", _("A short-lived certificate")
    KEY = "key", _("A key pair for each person")
    SHARED = "shared", _("One login for everyone")


class ClusterQuerySet(models.QuerySet["Cluster"]):
    def visible_to(self, user: User | AnonymousUser | None) -> "ClusterQuerySet":
        """For pages, the API and search. A new one is for staff alone, and a retired one is only in `managed`."""
        in_use = self.filter(is_retired=False)
        return in_use if user and user.is_staff else in_use.filter(hidden_since=None)

    def managed(self) -> "ClusterQuerySet":
        """Those that the console lists: all but the ones that are only described."""
        return self.filter(is_connected=True)

    def connected(self) -> "ClusterQuerySet":
        return self.managed().filter(is_retired=False)

    def taking_logins(self) -> "ClusterQuerySet":
        return self.connected().filter(is_read_only=False, hidden_since=None)

    def awaiting_review(self) -> "ClusterQuerySet":
        return self.connected().exclude(restored_at=None)

    def with_polls(self) -> "ClusterQuerySet":
        """Reads every `last_poll` in one query."""
        polls = Routine.objects.filter(name=Routine.POLL)
        return self.prefetch_related(models.Prefetch("routines", polls, to_attr="polls"))  # type: ignore[no-redef]


class Cluster(models.Model):
    slug = models.SlugField(_("short name"), unique=True)
    name = models.CharField(_("name"), max_length=100)
    scheduler = models.CharField(_("scheduler"), max_length=16, choices=SCHEDULER_TITLES, default="slurm")
    detects_scheduler = models.BooleanField(default=False, editable=False, help_text="At the next poll.")
    is_read_only = models.BooleanField(default=False, help_text="It is only watched: nobody has a login through it.")
    is_connected = models.BooleanField(
        default=True, editable=False, help_text="If not, it is only described, and scripts for it are downloaded."
    )
    hidden_since = models.DateTimeField(null=True, editable=False, help_text="From when it was added, until it works.")
    is_retired = models.BooleanField(default=False, help_text="The portal only closes accounts on it.")
    is_switched_off = models.BooleanField(default=False, help_text="It is retired, and the portal does not even that.")

    host = models.CharField(_("host"), max_length=253, validators=[validate_host])
    port = models.PositiveIntegerField(default=22, validators=PORTS)
    host_keys = models.JSONField(default=list, blank=True, help_text="Whole keys, or SHA256 fingerprints.")
    refused_host_key = models.TextField(blank=True, editable=False, help_text="While set, nothing connects.")
    jump_host = models.CharField(max_length=253, blank=True, validators=[validate_host])
    jump_port = models.PositiveIntegerField(default=22, validators=PORTS)
    jump_user = models.CharField(max_length=64, blank=True, validators=[validate_unix_name])
    jump_host_keys = models.JSONField(default=list, blank=True)

    operator = models.CharField(max_length=64, validators=[validate_unix_name])
    identity = models.CharField(max_length=16, choices=Identity, default=Identity.CERTIFICATE)
    helper = models.CharField(max_length=255, blank=True, validators=[validate_path])
    helper_needs_sudo = models.BooleanField(default=True)
    change_hook = models.CharField(max_length=255, blank=True, validators=[validate_path])
    confirms_on_node = models.BooleanField(default=False, help_text="A login is ready only once a job has seen it.")
    default_account = models.CharField(max_length=64, blank=True, validators=[validate_account])
    default_account_for_all = models.BooleanField(
        default=False, help_text="A newcomer who starts in a project's account gets the default account as well."
    )
    storage_notes = models.TextField(
        blank=True, help_text="On scratch, quotas and backups; shown beside people's files."
    )
    bookmarks = models.JSONField(
        default=list,
        blank=True,
        validators=[validate_bookmarks],
        help_text="Folders that Files offers everyone, each a name and a path. $USER stands for their login.",
    )
    trash_days = models.PositiveIntegerField(default=7, validators=[MinValueValidator(1), MaxValueValidator(365)])
    hides_others_jobs = models.BooleanField(
        default=False, help_text="Their names, owners and accounts; not from staff."
    )
    preemptible_partitions = models.JSONField(
        default=list, blank=True, help_text="Those whose nodes a cloud may take back, which the scheduler cannot know."
    )
    poll_seconds = models.PositiveIntegerField(default=15, validators=[MinValueValidator(2), A_DAY_AT_MOST])
    follow_seconds = models.PositiveIntegerField(default=2, validators=[MinValueValidator(1), A_DAY_AT_MOST])

    encrypted_operator_key = EncryptedField(default=new_encrypted_key, editable=False)
    encrypted_ca_key = EncryptedField(default=new_encrypted_key, editable=False)

    encrypted_next_operator_key = EncryptedField(blank=True, editable=False)
    encrypted_next_ca_key = EncryptedField(blank=True, editable=False)

    version = models.CharField(_("version"), max_length=64, blank=True, editable=False)
    keeps_history = models.BooleanField(default=True, editable=False)
    enforces_accounts = models.BooleanField(default=True, editable=False)
    privacy = models.JSONField(default=dict, editable=False, help_text="What the scheduler keeps from ordinary users.")
    queue_counts = models.JSONField(
        default=dict, editable=False, help_text="From the last poll, so that no page has to count a long queue."
    )
    snapshot_id = models.UUIDField(null=True, editable=False, help_text="New with each poll, which ends what was kept.")

    restored_at = models.DateTimeField(null=True, editable=False, help_text="Set by a restore, until its review.")
    compared_at = models.DateTimeField(null=True, editable=False, help_text="With the restored database.")

    objects = ClusterQuerySet.as_manager()

    class Meta:
        verbose_name = _("cluster")
        verbose_name_plural = _("clusters")
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("upkeep", query={"cluster": self.slug})

    def clean(self) -> None:
        if self.is_switched_off and not self.is_retired:
            raise ValidationError({"is_switched_off": _("Only a retired cluster can be marked as switched off.")})
        if self.scheduler in DIALECTS:
            self.check_account("default_account", self.default_account)
        name = self.default_account
        if (
            self.pk
            and name
            and (self.project_accounts.filter(name=name) or self.project_partitions.filter(account=name))
        ):
            raise ValidationError({"default_account": _("This account already serves a project.")})

    def check_account(self, field: str, account: str) -> None:
        if self.dialect.has_accounts and account != account.lower():
            raise ValidationError(
                {field: _("Use lower-case letters, because Slurm stores account names in lower case.")}
            )

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.scheduler]

    def count_jobs(self, partitions: Iterable[str] = ("",)) -> dict[str, int]:
        """By default in all. Each member of an array counts."""
        counts = [self.queue_counts.get("places", {}).get(name, (0, 0)) for name in partitions]
        return {"running": sum(count[0] for count in counts), "waiting": sum(count[1] for count in counts)}

    @property
    def is_shared(self) -> bool:
        return self.identity == Identity.SHARED

    @property
    def helper_argv(self) -> list[str]:
        return [*(["sudo", "--non-interactive"] if self.helper_needs_sudo else []), self.helper]

    @property
    def way_in(self) -> str:
        """A digest of the settings that decide who answers the operator's commands."""
        return sha256(repr([self.host, self.port, sorted(self.host_keys), self.operator]).encode()).hexdigest()

    @property
    def awaits_review(self) -> bool:
        """After a restore. Meanwhile the portal changes nothing on it, except to close an account."""
        return self.restored_at is not None

    @property
    def operator_public_key(self) -> str:
        return public_key_of(decrypt(self.encrypted_operator_key))

    @property
    def ca_public_key(self) -> str:
        return public_key_of(decrypt(self.encrypted_ca_key))

    @property
    def terms(self) -> Terms:
        return terms_of(self.scheduler)

    @cached_property
    def polls(self) -> list["Routine"]:
        """There is at most one."""
        return list(self.routines.filter(name=Routine.POLL))

    @cached_property
    def last_poll(self) -> "Routine":
        return self.polls[0] if self.polls else Routine(cluster=self, name=Routine.POLL)

    @property
    def is_stale(self) -> bool:
        """The last poll failed, or none has run for too long: the worker may be down."""
        poll = self.last_poll
        is_slow = poll.leased_until > timezone.now()  # It is running, or leaving a slow scheduler alone.
        patience = timedelta(seconds=max(3 * self.poll_seconds, 150 if is_slow else 20))
        is_recent = poll.succeeded_at and timezone.now() - poll.succeeded_at <= patience
        return self.is_connected and not self.is_retired and (bool(poll.error) or not is_recent)


class Routine(models.Model):
    """Recurring work on one cluster: when it is next due, who is doing it, and how it last went."""

    POLL = "poll"
    ACCESS = "access"
    CATALOG = "catalog"
    DRIFT = "drift"
    OPEN = "open"

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="routines")
    name = models.CharField(max_length=16)
    due_at = models.DateTimeField(default=timezone.now)
    holder = models.UUIDField(null=True, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)
    requested = models.BooleanField(default=False, help_text="Something changed since the last run began.")
    succeeded_at = models.DateTimeField(null=True, blank=True, help_text="When the last good run began.")
    error = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_routine_of_a_name")]

    def __str__(self) -> str:
        return f"{self.name} on {self.cluster.slug}"
