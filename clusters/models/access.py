import shlex
import uuid
from collections import defaultdict
from collections.abc import Mapping
from datetime import date

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.encryption import decrypt, new_encrypted_key
from clusters.models.cluster import Cluster, Identity, validate_unix_name
from clusters.ssh.keys import public_key_of
from core.encryption import EncryptedField


class LoginQuerySet(models.QuerySet["Login"]):
    def visible_to(self, user: User) -> "LoginQuerySet":
        return self.filter(cluster__in=Cluster.objects.visible_to(user))

    def unproven(self) -> "LoginQuerySet":
        linked = self.filter(origin=Login.Origin.LINKED).exclude(cluster__identity=Identity.SHARED)
        return linked.filter(proof__in=Login.NOT_PROOFS)

    def vacant(self) -> "LoginQuerySet":
        """Those for which an import made a person, as whom nobody has signed in or can: see `access.joining`.

        Never an administrator's: that role was given to an address, which may not be the login's owner's.
        """
        in_use = Login.objects.filter(user=models.OuterRef("user")).exclude(origin=Login.Origin.LINKED, proof="")
        imported = self.unproven().filter(~models.Exists(in_use), imported__made_person=True, is_undone=False)
        unused = imported.filter(user__last_login=None, user__password__startswith=UNUSABLE_PASSWORD_PREFIX)
        return unused.filter(user__is_staff=False)

    def closed(self) -> "LoginQuerySet":
        return self.filter(user__is_active=False, is_undone=False)

    def note_activity(self, days: Mapping[str, date]) -> None:
        """Raises `last_active_on`, by Unix name, and never lowers it."""
        later = defaultdict(list)
        for pk, name, known in self.exclude(state=Login.State.TAKEN).values_list("pk", "name", "last_active_on"):
            if name in days and (known is None or known < days[name]):
                later[days[name]].append(pk)
        for day, ids in later.items():
            Login.objects.filter(pk__in=ids).exclude(last_active_on__gte=day).update(last_active_on=day)


class Login(models.Model):
    """A person's Unix account on one cluster. Once proven, it is never reassigned."""

    class Origin(models.TextChoices):
        CREATED = "created", _("Created by the portal")
        LINKED = "linked", _("An existing account")

    class State(models.TextChoices):
        WANTED = "wanted", _("Being created")
        TAKEN = "taken", _("Name taken")
        EXISTS = "exists", _("Being checked")
        READY = "ready", _("Ready")
        CLOSED = "closed", _("Locked")

    class Proof(models.TextChoices):
        """Why the portal believes that an existing account is this person's."""

        NONE = "", _("None")
        KEY = "key", _("Its owner added the portal's key")
        DIRECTORY = "directory", _("The site's directory names it")
        ADDRESS = "address", _("Its owner opened a link that was sent to the site's address for it")
        OLD_LINK = "old_link", _("Linked before verification was required")
        KEPT = "kept", _("Linked before verification was required, and reviewed")
        DOUBTED = "doubted", _("None; the keys that the portal wrote there are being removed")

    class Power(models.TextChoices):
        SUDO = "sudo", _("It may use sudo.")
        SCHEDULER = "scheduler", _("It may administer the scheduler.")
        PROTECTED = "protected", _("The helper's configuration protects it.")

    NOT_PROOFS = (Proof.NONE, Proof.DOUBTED)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="logins", verbose_name=_("cluster"))
    user = models.ForeignKey(User, models.PROTECT, related_name="logins", verbose_name=_("person"))
    name = models.CharField(_("login"), max_length=64, validators=[validate_unix_name])
    origin = models.CharField(_("origin"), max_length=8, choices=Origin, default=Origin.CREATED)
    uses_key = models.BooleanField(
        _("use a key pair"),
        default=False,
        help_text=_("For a sudoer or a scheduler administrator, whom the portal's certificates must never open."),
    )
    encrypted_key = EncryptedField(default=new_encrypted_key, editable=False)
    proof = models.CharField(_("verification"), max_length=10, choices=Proof, blank=True, editable=False)
    tag_seen_on = models.JSONField(default=list, editable=False, help_text="The keys of the host that showed its tag.")
    is_undone = models.BooleanField(default=False, editable=False, help_text="It goes once all is given back.")
    power = models.CharField(
        _("elevated privileges"),
        max_length=10,
        choices=Power,
        blank=True,
        editable=False,
        help_text=_("Why the portal logs in with a key, and not with a certificate."),
    )

    state = models.CharField(_("state"), max_length=8, choices=State, default=State.WANTED)
    applied = models.JSONField(default=dict, editable=False, help_text="The last request that was carried out.")
    for_staff = models.JSONField(null=True, editable=False, help_text="A request that waits on the checklist.")
    done_by_hand = models.BooleanField(default=False, editable=False, help_text="Staff have ticked that request.")
    is_lock_unchecked = models.BooleanField(
        default=False, editable=False, help_text="Staff ticked a lock that the portal could not read back."
    )
    has_site_lock = models.BooleanField(
        null=True,
        default=False,
        editable=False,
        help_text="It was locked before the portal closed it, and so stays locked. Null is unknown.",
    )
    written_keys = models.JSONField(default=list, editable=False, help_text="Those written as the person.")
    found = models.JSONField(null=True, editable=False, help_text="What the cluster has, while a restore is reviewed.")
    needs_default_account = models.BooleanField(
        null=True, editable=False, help_text="Whether it began with no other scheduler account."
    )
    node_asked_at = models.DateTimeField(null=True, editable=False, help_text="When the job that checks it was sent.")
    changed_at = models.DateTimeField(default=timezone.now)
    problem = models.TextField(_("problem"), blank=True)
    uid = models.BigIntegerField(null=True, blank=True)
    made_at = models.DateTimeField(
        null=True, editable=False, help_text="When the portal asked for the account, if it created one."
    )
    accounts = models.JSONField(
        default=dict, blank=True, help_text="For each scheduler account, what the catalog poll read."
    )
    groups = models.JSONField(default=list, blank=True)
    variables = models.JSONField(
        default=dict, editable=False, help_text="Those of its login files that ask for resources, as last read."
    )
    last_active_on = models.DateField(
        null=True, editable=False, help_text="The day of its last known job or shell login. Null is unknown."
    )

    objects = LoginQuerySet.as_manager()

    class Meta:
        verbose_name = _("login")
        verbose_name_plural = _("logins")
        ordering = ["cluster_id", "name"]
        indexes = [
            models.Index("cluster", "name", condition=models.Q(for_staff__isnull=False), name="logins_for_staff"),
            models.Index("cluster", "name", condition=~models.Q(problem=""), name="logins_with_a_problem"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["cluster", "user"], name="one_login_for_each_person"),
            # A name found taken was only wanted, and must not keep its real owner from being linked.
            models.UniqueConstraint(
                fields=["cluster", "name"], condition=~models.Q(state="taken"), name="one_person_for_each_login"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.name} on {self.cluster.slug}"

    def clean(self) -> None:
        holders = Login.objects.filter(cluster_id=self.cluster_id, name=self.name).exclude(state=self.State.TAKEN)
        if holders.exclude(pk=self.pk).exists():
            raise ValidationError(_("This login belongs to someone else."))

    @property
    def state_words(self) -> str:
        if self.cluster.is_retired and self.state != self.State.CLOSED:
            return str(_("Cluster retired"))
        is_hearsay = self.state == self.State.CLOSED and self.is_lock_unchecked
        return str(_("Marked as locked, not verified")) if is_hearsay else self.get_state_display()

    @property
    def is_proven(self) -> bool:
        """If not, only staff say that it is this person's, and the portal must not open it."""
        return self.origin == self.Origin.CREATED or self.proof not in self.NOT_PROOFS or self.cluster.is_shared

    @property
    def is_open(self) -> bool:
        """Whether the Unix account should be unlocked and unblocked."""
        return self.is_undone or self.user.is_active

    @property
    def is_unused(self) -> bool:
        """It has never stood for an account, so its name can still change."""
        return not self.exists and "name" not in self.applied and self.uid is None

    @property
    def tag(self) -> str:
        return f"cluster-portal={self.pk}"

    @property
    def needs_tag_check(self) -> bool:
        """The host that vouched for it had another key, and may have been another host."""
        is_other_host = bool(self.tag_seen_on) and set(self.tag_seen_on).isdisjoint(self.cluster.host_keys)
        return is_other_host and self.identity == Identity.CERTIFICATE

    @property
    def must_be_ordinary(self) -> bool:
        """The portal gets in by a way that the owner did not open, so the account may have no elevated privileges."""
        if self.identity == Identity.KEY:
            return self.origin == self.Origin.CREATED and not self.power
        return self.identity == Identity.CERTIFICATE

    @property
    def identity(self) -> str:
        return Identity.KEY if self.uses_key and not self.cluster.is_shared else self.cluster.identity

    @property
    def unix_name(self) -> str:
        """Who this person's jobs run as."""
        return self.cluster.operator if self.cluster.is_shared else self.name

    @property
    def groups_stamp(self) -> str:
        """It changes when the helper has changed the account's groups, and again when the login node shows that."""
        return repr([sorted(self.applied.get("groups", {}).items()), sorted(self.groups)])

    @property
    def ssh_options(self) -> list[str]:
        """What this person's own ssh needs, before the address."""
        cluster = self.cluster
        port = f":{cluster.jump_port}" if cluster.jump_port != 22 else ""
        jump = ["-J", f"{self.unix_name}@{cluster.jump_host}{port}"] if cluster.jump_host else []
        return jump + (["-p", str(cluster.port)] if cluster.port != 22 else [])

    @property
    def ssh_address(self) -> str:
        return f"{self.unix_name}@{self.cluster.host}"

    @property
    def ssh_command(self) -> str:
        return shlex.join(["ssh", *self.ssh_options, self.ssh_address])

    @property
    def public_key(self) -> str:
        return public_key_of(decrypt(self.encrypted_key))

    @property
    def exists(self) -> bool:
        return self.state in (self.State.EXISTS, self.State.READY, self.State.CLOSED)

    @property
    def is_to_be_created(self) -> bool:
        return self.origin == self.Origin.CREATED and not self.exists

    @property
    def helper_writes_keys(self) -> bool:
        """If not, the portal logs in as the person to write them."""
        return self.origin == self.Origin.CREATED and bool(self.cluster.helper) and not self.power

    @property
    def has_current_keys(self) -> bool:
        own = [key.key for key in self.user.ssh_keys.all()]
        if self.found is not None:
            return bool(own == self.found.get("keys"))
        written = self.applied.get("keys", []) if self.helper_writes_keys else self.written_keys
        return own == [key for key in written if key != self.public_key]

    @property
    def is_ready(self) -> bool:
        return self.state == self.State.READY


class GrantQuerySet(models.QuerySet["Grant"]):
    def under_way(self) -> "GrantQuerySet":
        return self.exclude(state=Grant.State.PROVEN).exclude(state=Grant.State.CLOSED)


class Grant(models.Model):
    """A login's place in a scheduler account or a Unix group. The portal takes away only what has a row here."""

    class State(models.TextChoices):
        WANTED = "wanted", _("Being added to the scheduler")
        LISTED = "listed", _("Added, being checked")
        JOINING = "joining", _("In the group; waiting for Slurm to see it, which takes up to ten minutes")
        PROVEN = "proven", _("In force")
        CLOSED = "closed", _("On hold while the account is closed")
        UNWANTED = "unwanted", _("Being removed")
        BLOCKED = "blocked", _("New jobs blocked; removed when the last job ends")
        PARTING = "parting", _("Out of the group; waiting for Slurm to see it, which takes up to ten minutes")

    login = models.ForeignKey(Login, models.PROTECT, related_name="grants")
    account = models.CharField(max_length=64)
    is_group = models.BooleanField(default=False, help_text="`account` names a Unix group.")
    state = models.CharField(max_length=8, choices=State, default=State.WANTED)
    changed_at = models.DateTimeField(default=timezone.now)
    problem = models.TextField(blank=True)

    objects = GrantQuerySet.as_manager()

    class Meta:
        indexes = [models.Index("login", condition=~models.Q(state="proven"), name="grants_under_way")]
        constraints = [
            models.UniqueConstraint(fields=["login", "account", "is_group"], name="one_grant_for_each_account")
        ]

    def __str__(self) -> str:
        return f"{self.login} in {self.account}"

    @property
    def is_leaving(self) -> bool:
        return self.state in (self.State.UNWANTED, self.State.BLOCKED, self.State.PARTING)

    @property
    def is_listed(self) -> bool:
        return self.state in (self.State.LISTED, self.State.PROVEN)
