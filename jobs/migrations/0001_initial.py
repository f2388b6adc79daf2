import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("clusters", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ComposerSettings",
            fields=[
                (
                    "cluster",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="clusters.cluster",
                    ),
                ),
                ("scratch", models.CharField(default="${TMPDIR:-/tmp}", max_length=255)),
                ("mpirun_flags", models.CharField(blank=True, max_length=500)),
                ("srun_flags", models.CharField(blank=True, max_length=500)),
                ("site_options", models.JSONField(blank=True, default=list)),
                ("gpu_memory_gb", models.JSONField(blank=True, default=dict)),
                ("propose_sizes", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("owner", models.TextField(help_text="The Unix user. On a shared login it is not the Login's name.")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("job", "job"),
                            ("task", "task"),
                            ("range", "range"),
                            ("component", "component"),
                            ("run", "run"),
                        ],
                        default="job",
                        max_length=16,
                    ),
                ),
                ("member", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("submitting", "Sending"),
                            ("unconfirmed", "Unconfirmed"),
                            ("rejected", "Rejected"),
                            ("pending", "Waiting"),
                            ("held", "Held"),
                            ("starting", "Starting"),
                            ("running", "Running"),
                            ("suspended", "Suspended"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("timeout", "Timed out"),
                            ("out_of_memory", "Out of memory"),
                            ("preempted", "Preempted"),
                            ("node_failure", "Node failed"),
                            ("unknown", "Outcome unknown"),
                        ],
                        default="submitting",
                        max_length=16,
                    ),
                ),
                (
                    "scheduler_id",
                    models.TextField(blank=True, help_text="Reused in time, so never enough to identify a job."),
                ),
                ("cancel_requested_at", models.DateTimeField(blank=True, null=True)),
                ("cancel_error", models.TextField(blank=True)),
                (
                    "known_at",
                    models.DateTimeField(blank=True, help_text="A poll begun before this is out of date.", null=True),
                ),
                ("missing_since", models.DateTimeField(blank=True, null=True)),
                ("name", models.TextField(blank=True)),
                ("account", models.TextField(blank=True)),
                ("partition", models.TextField(blank=True)),
                ("raw_state", models.TextField(blank=True)),
                ("reason", models.TextField(blank=True)),
                ("submitted_at", models.DateTimeField(blank=True, null=True)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("time_limit", models.BigIntegerField(blank=True, null=True)),
                ("nodes", models.IntegerField(blank=True, null=True)),
                ("cpus", models.IntegerField(blank=True, null=True)),
                ("gpus", models.IntegerField(blank=True, null=True)),
                ("node_list", models.TextField(blank=True)),
                ("command", models.TextField(blank=True)),
                ("directory", models.TextField(blank=True)),
                ("stdout_path", models.TextField(blank=True)),
                ("stderr_path", models.TextField(blank=True)),
                ("exit_code", models.IntegerField(blank=True, null=True)),
                ("signal", models.IntegerField(blank=True, null=True)),
                ("restarts", models.IntegerField(default=0)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="jobs", to="clusters.cluster"
                    ),
                ),
                (
                    "login",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="jobs", to="clusters.login"
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Autoscaling",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("partition", models.CharField(max_length=100)),
                ("constraint", models.CharField(blank=True, max_length=100)),
                ("max_nodes", models.PositiveIntegerField(blank=True, null=True)),
                ("max_nodes_per_job", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="autoscaling", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("title", models.TextField(blank=True)),
                ("script", models.TextField(blank=True)),
                ("script_name", models.TextField(default="job.sh")),
                ("directory", models.TextField(default="~")),
                (
                    "opened_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When the page that saved it last was loaded."
                    ),
                ),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="clusters.cluster"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="drafts", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-saved_at"],
            },
        ),
        migrations.CreateModel(
            name="JobTemplate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("site_wide", models.BooleanField(default=False)),
                ("name", models.CharField(max_length=100, verbose_name="Template name")),
                ("description", models.CharField(blank=True, max_length=300, verbose_name="Description")),
                ("script", models.TextField()),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="templates", to="clusters.cluster"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
            options={
                "ordering": ["site_wide", "project_id", "name"],
            },
        ),
        migrations.CreateModel(
            name="Size",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][\\w.+-]*\\Z", "Use letters, digits, dots, hyphens and underscores."
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "partition",
                    models.CharField(
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][\\w.+-]*\\Z", "Use letters, digits, dots, hyphens and underscores."
                            )
                        ],
                        verbose_name="partition",
                    ),
                ),
                (
                    "gpu_type",
                    models.CharField(
                        blank=True,
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][\\w.+-]*\\Z", "Use letters, digits, dots, hyphens and underscores."
                            )
                        ],
                        verbose_name="GPU model",
                    ),
                ),
                ("gpus", models.PositiveIntegerField(default=0, verbose_name="GPUs")),
                (
                    "cpus",
                    models.PositiveIntegerField(
                        validators=[django.core.validators.MinValueValidator(1)], verbose_name="cores"
                    ),
                ),
                (
                    "memory_mib",
                    models.PositiveBigIntegerField(
                        validators=[django.core.validators.MinValueValidator(1)], verbose_name="memory (MiB)"
                    ),
                ),
                ("is_offered", models.BooleanField(default=True, verbose_name="offered")),
                (
                    "is_proposed",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="It follows the nodes until someone edits it.",
                        verbose_name="proposed",
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sizes",
                        to="clusters.cluster",
                        verbose_name="cluster",
                    ),
                ),
            ],
            options={
                "verbose_name": "resource size",
                "verbose_name_plural": "resource sizes",
                "ordering": ["partition", "gpu_type", "gpus", "name"],
            },
        ),
        migrations.CreateModel(
            name="Snippet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField()),
                ("title", models.CharField(max_length=100)),
                ("description", models.CharField(blank=True, max_length=300)),
                ("parameters", models.JSONField(blank=True, default=list)),
                ("apply", models.TextField()),
                ("restore", models.TextField()),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="snippets", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="submission",
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                ("script", models.TextField()),
                ("script_name", models.CharField(default="job.sh", max_length=255)),
                ("directory", models.TextField(help_text="Absolute, or starting with . and relative to the home.")),
                ("make_directory", models.BooleanField(default=False)),
                (
                    "converted",
                    models.BooleanField(
                        default=False, help_text="Windows line ends or a byte-order mark were removed."
                    ),
                ),
                ("idempotency_key", models.CharField(blank=True, max_length=255)),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True,
                        default=django.utils.timezone.now,
                        help_text="The next try; null when there is to be none.",
                        null=True,
                    ),
                ),
                ("tries", models.PositiveIntegerField(default=0)),
                (
                    "claim",
                    models.PositiveIntegerField(
                        default=1,
                        help_text="Names the claim on the cluster. It rises only when the last one certainly made no job.",
                    ),
                ),
                (
                    "maybe_sent",
                    models.BooleanField(default=False, help_text="The submit command may have run under this claim."),
                ),
                (
                    "problem",
                    models.CharField(
                        blank=True,
                        choices=[
                            (
                                "unreachable",
                                "The cluster cannot be reached. The job is safe here, and goes out when it can.",
                            ),
                            (
                                "reply_lost",
                                "The cluster's answer was lost, so the job may or may not be in the queue. The portal keeps looking and will never send it twice. Cancel it before you submit it again.",
                            ),
                            (
                                "login",
                                "The cluster refused your login, which may have expired. Tell the administrators.",
                            ),
                            (
                                "home",
                                "The script could not be saved in your home folder, which may be full or missing.",
                            ),
                            ("directory", "The job's folder does not exist, or you may not enter it."),
                            ("refused", "The scheduler refused this job."),
                        ],
                        max_length=16,
                    ),
                ),
                ("message", models.TextField(blank=True, help_text="The cluster's own words.")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["login", "-created_at"], name="jobs_job_login_i_84fb93_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["cluster", "state"], name="jobs_job_cluster_0e531c_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["cluster", "scheduler_id"], name="jobs_job_cluster_496d0b_idx"),
        ),
        migrations.AddConstraint(
            model_name="jobtemplate",
            constraint=models.CheckConstraint(
                condition=models.Q(("site_wide", False), ("project", None), _connector="OR"), name="one_audience"
            ),
        ),
        migrations.AddConstraint(
            model_name="size",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="one_size_of_a_name"),
        ),
        migrations.AddConstraint(
            model_name="snippet",
            constraint=models.UniqueConstraint(fields=("cluster", "slug"), name="one_snippet_of_a_slug"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("user", "idempotency_key"),
                name="one_job_for_each_key",
            ),
        ),
    ]
