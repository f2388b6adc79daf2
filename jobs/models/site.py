"""What a site tells the portal about a cluster, beyond what the scheduler knows."""

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from clusters.models import Cluster
from clusters.models.cluster import validate_path

validate_word = RegexValidator(r"\A[A-Za-z0-9][\w.+-]*\Z", _("Use letters, digits, dots, hyphens and underscores."))
validate_address = RegexValidator(r"\Ahttps?://\S+\Z", _("Give an address that starts with http:// or https://."))
MOST_PER_PERSON = 2**31 - 1  # What PostgreSQL holds. SQLite holds more, and the API must not differ.
A_YEAR = MaxValueValidator(365 * 24 * 60)
MINUTES = [MinValueValidator(1), A_YEAR]


class ComposerSettings(models.Model):
    """The three texts are bash, and go into scripts as they are."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    scratch = models.CharField(max_length=255, default="${TMPDIR:-/tmp}")
    mpirun_flags = models.CharField(max_length=500, blank=True)
    srun_flags = models.CharField(max_length=500, blank=True)
    site_options = models.JSONField(default=list, blank=True)
    gpu_memory_gb = models.JSONField(default=dict, blank=True)
    chunks_span_vnodes = models.BooleanField(default=True)
    propose_sizes = models.BooleanField(default=True)

    def __str__(self) -> str:
        return str(self.cluster)

    @classmethod
    def of(cls, cluster: Cluster) -> "ComposerSettings":
        return cls.objects.filter(cluster=cluster).first() or cls(cluster=cluster)


class Size(models.Model):
    """A named share of one node."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="sizes", verbose_name=_("cluster"))
    name = models.CharField(_("name"), max_length=100, validators=[validate_word])
    partition = models.CharField(_("partition"), max_length=100, validators=[validate_word])
    gpu_type = models.CharField(_("GPU model"), max_length=100, blank=True, validators=[validate_word])
    gpus = models.PositiveIntegerField(_("GPUs"), default=0)
    cpus = models.PositiveIntegerField(_("cores"), validators=[MinValueValidator(1)])
    memory_mib = models.PositiveBigIntegerField(_("memory (MiB)"), validators=[MinValueValidator(1)])
    is_offered = models.BooleanField(_("offered"), default=True)
    is_proposed = models.BooleanField(
        _("proposed"),
        default=False,
        editable=False,
        help_text=_("It is updated to match the nodes until someone edits it."),
    )

    class Meta:
        verbose_name = _("resource size")
        verbose_name_plural = _("resource sizes")
        ordering = ["partition", "gpu_type", "gpus", "name"]
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_size_of_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def lacks_its_partition(self) -> bool:
        """Nothing is known of a cluster that has not been polled yet."""
        names = [partition.name for partition in self.cluster.partitions.all()]
        return bool(names) and self.partition not in names


class Snippet(models.Model):
    """A change to a job's nodes. `apply` and `restore` run in one shell on each, with the parameters as variables."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="snippets")
    slug = models.SlugField()
    title = models.CharField(max_length=100)
    description = models.CharField(max_length=300, blank=True)
    parameters = models.JSONField(default=list, blank=True)
    apply = models.TextField()
    restore = models.TextField()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["cluster", "slug"], name="one_snippet_of_a_slug")]

    def __str__(self) -> str:
        return self.title


class Autoscaling(models.Model):
    """A partition whose nodes are made on demand, with the limits of one shape of machine."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="autoscaling")
    partition = models.CharField(max_length=100)
    constraint = models.CharField(max_length=100, blank=True)
    max_nodes = models.PositiveIntegerField(null=True, blank=True)
    max_nodes_per_job = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.partition} {self.constraint}"


class JobSettings(models.Model):
    """For what follows submission: late nodes, sessions, monitoring and accounting."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    stuck_minutes = models.PositiveIntegerField(default=20, validators=MINUTES)
    session_minutes = models.PositiveIntegerField(default=480, validators=MINUTES)
    sessions_per_person = models.PositiveIntegerField(default=2, validators=[MaxValueValidator(MOST_PER_PERSON)])
    session_idle_minutes = models.PositiveIntegerField(default=0, validators=[A_YEAR])
    session_partitions = models.JSONField(default=list, blank=True)
    session_apps = models.JSONField(default=list, blank=True)
    apps = models.JSONField(default=list, blank=True)
    terminals_per_person = models.PositiveIntegerField(default=10, validators=[MaxValueValidator(MOST_PER_PERSON)])
    terminal_idle_minutes = models.PositiveIntegerField(default=720, validators=MINUTES)
    session_notes = models.TextField(blank=True)
    prometheus_url = models.CharField(max_length=500, blank=True, validators=[validate_address])
    grafana_url = models.CharField(max_length=1000, blank=True, validators=[validate_address])
    charts = models.JSONField(default=list, blank=True)
    gpu_use_query = models.CharField(max_length=1000, blank=True, default="")
    accounting_log = models.CharField(max_length=255, blank=True, default="", validators=[validate_path])

    def __str__(self) -> str:
        return str(self.cluster)

    @classmethod
    def of(cls, cluster: Cluster) -> "JobSettings":
        return cls.objects.filter(cluster=cluster).first() or cls(cluster=cluster)
