"""What the last good poll saw. Each field mirrors one of the scheduler's reports."""

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext as _

from clusters.models.cluster import Cluster
from clusters.schedulers.pbs import acl
from clusters.schedulers.values import QUEUED_STATES, Limit, NodeState, Scope
from clusters.words.job_states import JOB_STATES, NODE_MEANINGS, NODE_STATES

# The reasons that Slurm itself gives such a node.
BOOT_FAILURES = ("ResumeTimeout reached", "reboot timed out")


class Partition(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="partitions")
    name = models.TextField()
    is_default = models.BooleanField(default=False)
    is_hidden = models.BooleanField(default=False)
    accepts_jobs = models.BooleanField(default=True)
    raw_state = models.TextField()
    max_seconds = models.BigIntegerField(null=True)
    default_seconds = models.BigIntegerField(null=True)
    max_nodes = models.IntegerField(null=True)
    allowed_accounts = models.JSONField(default=list)
    denied_accounts = models.JSONField(default=list)
    allowed_groups = models.JSONField(default=list)
    allowed_qos = models.JSONField(default=list)
    denied_qos = models.JSONField(default=list)
    qos = models.TextField(blank=True)
    max_cpus_per_node = models.IntegerField(null=True)
    max_memory_mib = models.BigIntegerField(null=True)
    min_nodes = models.IntegerField(default=0)
    memory = models.JSONField(default=dict)
    billing_weights = models.JSONField(default=dict)
    is_exclusive = models.BooleanField(default=False)
    is_root_only = models.BooleanField(default=False)
    needs_reservation = models.BooleanField(default=False)
    starts_jobs = models.BooleanField(default=True)
    is_preemptible = models.BooleanField(default=False)
    allowed_users = models.JSONField(null=True)
    denied_users = models.JSONField(default=list)
    destinations = models.JSONField(default=list)
    is_routed_only = models.BooleanField(default=False)
    limits = models.JSONField(default=list)
    group_rules = models.JSONField(default=list)
    defaults = models.JSONField(default=dict)
    in_use = models.JSONField(default=dict)
    reservation = models.JSONField(null=True)

    class Meta:
        ordering = ["cluster_id", "-is_default", "name"]
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_partition_of_a_name")]

    def __str__(self) -> str:
        return self.name

    def admits_account(self, account: str) -> bool:
        return account not in self.denied_accounts and account in (self.allowed_accounts or [account])

    def admits_groups(self, groups: list[str]) -> bool:
        if self.group_rules:
            return acl.admits_groups(self.group_rules, groups)
        return not self.allowed_groups or not set(groups).isdisjoint(self.allowed_groups)

    def admits_user(self, name: str) -> bool:
        return name not in self.denied_users and (self.allowed_users is None or name in self.allowed_users)

    @property
    def is_restricted(self) -> bool:
        return bool(self.allowed_accounts or self.allowed_groups) or self.allowed_users is not None

    def bounds(self, scope: Scope, user: str = "") -> dict[str, int]:
        """By amount, the tightest of its limits that hold for this person."""
        limits = [Limit(**limit) for limit in self.limits if limit["scope"] == scope and limit["user"] in ("", user)]
        in_force = {(limit.source, limit.amount): limit for limit in sorted(limits, key=lambda limit: limit.user)}
        tightest_last = sorted(in_force.values(), key=lambda limit: limit.value, reverse=scope is not Scope.LEAST)
        return {limit.amount: limit.value for limit in tightest_last}


class Catalog(models.Model):
    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="catalog")
    settings = models.JSONField(default=dict)
    accounts = models.JSONField(default=list)
    qos = models.JSONField(default=list)
    reservations = models.JSONField(default=list)
    resources = models.JSONField(null=True)
    modules = models.JSONField(default=list)

    def __str__(self) -> str:
        return str(self.cluster)


class Node(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="nodes")
    name = models.TextField()
    host = models.TextField(blank=True)
    state = models.CharField(max_length=16, choices=NODE_STATES)
    raw_state = models.TextField()
    reason = models.TextField(blank=True)
    partitions = models.JSONField(default=list)
    features = models.JSONField(default=list)
    cpus = models.IntegerField()
    cpus_used = models.IntegerField()
    memory_mib = models.BigIntegerField()
    memory_used_mib = models.BigIntegerField()
    gpus = models.JSONField(default=dict)
    gpus_used = models.JSONField(default=dict)
    placement = models.JSONField(default=dict)

    class Meta:
        ordering = ["cluster_id", "name"]
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_node_of_a_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("node", args=[self.cluster.slug, self.name])

    @property
    def failed_to_boot(self) -> bool:
        return self.state == NodeState.DOWN and any(words in self.reason for words in BOOT_FAILURES)

    @property
    def state_words(self) -> str:
        """Where they say more than the state's own."""
        return _("Failed to boot") if self.failed_to_boot else ""

    @property
    def meaning(self) -> str:
        if self.failed_to_boot:
            return _("It did not boot in time, and takes no jobs until an administrator resumes it.")
        return str(NODE_MEANINGS[self.state])

    @property
    def takes_jobs(self) -> bool:
        return self.state in (NodeState.IDLE, NodeState.MIXED, NodeState.POWERED_OFF, NodeState.BOOTING)

    @property
    def free_cpus(self) -> int:
        return self.cpus - self.cpus_used if self.takes_jobs else 0

    @property
    def free_memory_mib(self) -> int:
        return self.memory_mib - self.memory_used_mib if self.takes_jobs else 0

    def count_gpus(self, model: str | None, *, free: bool = False) -> int:
        """Of one model, or of any."""
        if not self.gpus or (free and not self.takes_jobs):
            return 0
        return sum(total - used * free for own, used, total in self.gpu_use if model in (own, "", None))

    @property
    def gpu_supply(self) -> list[tuple[str, int, int]]:
        """Model, free and total."""
        return [(model, (total - used) * self.takes_jobs, total) for model, used, total in self.gpu_use]

    @property
    def gpu_use(self) -> list[tuple[str, int, int]]:
        """Model, used and total."""
        return [(model, self.gpus_used.get(model, 0), total) for model, total in self.gpus.items()]


class QueueEntry(models.Model):
    """A job in the queue, whoever's it is. Everyone signed in reads this table, so it holds no paths."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="queue")
    scheduler_id = models.TextField()
    job_id = models.TextField(blank=True, help_text="Of the whole job, where this is a member of one.")
    number = models.BigIntegerField(help_text="The digits that the id starts with, for sorting.")
    is_listed = models.BooleanField(default=True, help_text="It is a whole job, or stands for its array or components.")
    members = models.JSONField(null=True, help_text="On the row that stands for them: how many are in each state.")
    digest = models.BigIntegerField(default=0, help_text="Of the rest, so that a poll need read no more to compare.")
    name = models.TextField()
    owner = models.TextField()
    account = models.TextField(blank=True)
    partition = models.TextField()
    state = models.CharField(max_length=16, choices=JOB_STATES)
    raw_state = models.TextField()
    reason = models.TextField(blank=True)
    submitted_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    time_limit = models.BigIntegerField(null=True)
    ends_by = models.DateTimeField(null=True, help_text="Its start and its time limit, added for sorting.")
    nodes = models.IntegerField()
    cpus = models.IntegerField()
    gpus = models.IntegerField()
    gpu_type = models.TextField(blank=True)
    memory_mib = models.BigIntegerField(default=0)
    qos = models.TextField(blank=True)
    nice = models.IntegerField(default=0)
    request = models.TextField(blank=True)
    node_list = models.TextField(blank=True)

    why = ""
    """`reason` in plain words, for whoever is reading."""
    is_own = False
    """It is the reader's, so they may open its page."""

    class Meta:
        ordering = ["cluster_id", "-state", "number", "pk"]
        indexes = [
            models.Index(fields=["cluster", "-state", "number"]),
            models.Index(fields=["cluster", "number"]),
            models.Index(fields=["cluster", "owner", "-state", "number"]),
            models.Index(fields=["cluster", "state", "partition", "submitted_at"]),
        ]

    def __str__(self) -> str:
        return self.scheduler_id

    @property
    def member_states(self) -> list[tuple[object, int]]:
        """PostgreSQL does not keep the order of an object's keys."""
        counts = self.members or {}
        return [(JOB_STATES[state], counts[state]) for state in QUEUED_STATES if state in counts]

    @property
    def amounts(self) -> dict[str, int]:
        return {name: value for name in ("gpus", "cpus") if (value := getattr(self, name))}
