"""For a new database, which it makes in a fraction of the time. An older one takes the steps that this replaces."""

import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.encryption


class Migration(migrations.Migration):
    replaces = [
        ("jobs", "0001_initial"),
        ("jobs", "0002_end_tasks_of_cancelled_arrays"),
        ("jobs", "0003_forget_commands_in_titles"),
        ("jobs", "0004_read_earlier_runs"),
        ("jobs", "0005_session_readiness"),
        ("jobs", "0006_cancel_sent_at"),
        ("jobs", "0007_not_sent_after_a_restore"),
        ("jobs", "0008_ended_booting"),
        ("jobs", "0009_stopped_by_login_files"),
        ("jobs", "0010_suspensions_and_spanning_chunks"),
        ("jobs", "0011_let_chunks_span_vnodes"),
        ("jobs", "0012_encrypted_fields"),
        ("jobs", "0013_tickets"),
        ("jobs", "0014_reword_labels"),
        ("jobs", "0015_longest_pauses"),
        ("jobs", "0016_session_settings"),
        ("jobs", "0017_usage_moves_out"),
        ("jobs", "0018_accounting_settings"),
    ]

    initial = True

    dependencies = [
        ("accounts", "0001_squashed_0015_adopted_memberships_and_first_projects"),
        ("clusters", "0001_squashed_0026_imported_people"),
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
                ("chunks_span_vnodes", models.BooleanField(default=True)),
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
                            ("submitting", "Submitting"),
                            ("unconfirmed", "Unconfirmed"),
                            ("rejected", "Rejected"),
                            ("pending", "Pending"),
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
                (
                    "cancel_sent_at",
                    models.DateTimeField(blank=True, help_text="When the scheduler last accepted it.", null=True),
                ),
                (
                    "cancel_accepted",
                    models.BooleanField(default=False, help_text="Where there is no history, all that shows it."),
                ),
                (
                    "hold_requested",
                    models.BooleanField(help_text="False asks for a release. Null once it has been tried.", null=True),
                ),
                ("requeue_requested", models.BooleanField(default=False)),
                (
                    "control_error",
                    models.TextField(blank=True, help_text="Why the last thing that was asked of it did not work."),
                ),
                (
                    "title",
                    models.TextField(
                        blank=True, help_text="What its owner calls it, where the scheduler refuses that name."
                    ),
                ),
                (
                    "known_at",
                    models.DateTimeField(blank=True, help_text="A poll begun before this is out of date.", null=True),
                ),
                (
                    "freed_at",
                    models.DateTimeField(
                        blank=True, help_text="When a hold, a dependency or a start time let it go.", null=True
                    ),
                ),
                ("missing_since", models.DateTimeField(blank=True, null=True)),
                (
                    "ended_booting",
                    models.BooleanField(default=False, help_text="It was last seen waiting for its nodes to boot."),
                ),
                (
                    "digest",
                    models.BigIntegerField(
                        default=0, help_text="Of its last reports, so that a poll can pass over it."
                    ),
                ),
                (
                    "is_followed",
                    models.BooleanField(
                        default=False, help_text="It was submitted or changed here, so it is polled often."
                    ),
                ),
                ("is_session", models.BooleanField(default=False, help_text="Someone is waiting to work in it.")),
                (
                    "session",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("ready", "Ready"), ("closed", "Closed")],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                (
                    "noticed",
                    models.CharField(
                        choices=[("nothing", "Nothing"), ("stuck", "Stuck"), ("start", "Start"), ("end", "End")],
                        default="nothing",
                        help_text="The last event dealt with.",
                        max_length=8,
                    ),
                ),
                (
                    "is_measured",
                    models.BooleanField(default=False, help_text="The history has been asked for the two below."),
                ),
                ("cpu_seconds", models.BigIntegerField(blank=True, null=True)),
                ("peak_memory_mib", models.BigIntegerField(blank=True, null=True)),
                ("qos", models.TextField(blank=True)),
                ("dependency", models.TextField(blank=True)),
                ("starts_at", models.DateTimeField(blank=True, null=True)),
                ("memory_mib", models.BigIntegerField(default=0)),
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
                ("output_is_live", models.BooleanField(default=True)),
                ("request", models.TextField(blank=True)),
                ("exit_code", models.IntegerField(blank=True, null=True)),
                ("signal", models.IntegerField(blank=True, null=True)),
                ("restarts", models.IntegerField(default=0)),
                ("suspended_at", models.DateTimeField(blank=True, null=True)),
                ("suspended_seconds", models.BigIntegerField(default=0)),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to="clusters.cluster",
                    ),
                ),
                (
                    "login",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to="clusters.login",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("parent__isnull", False)), fields=["parent", "state"], name="jobs_members"
                    ),
                    models.Index(
                        condition=models.Q(("parent", None)),
                        fields=["login", "-created_at", "parent"],
                        name="jobs_of_a_login",
                    ),
                    models.Index(fields=["login", "state", "-created_at", "parent"], name="jobs_of_a_login_by_state"),
                    models.Index(
                        condition=models.Q(("is_session", True)),
                        fields=["login", "parent", "-created_at"],
                        name="jobs_sessions",
                    ),
                    models.Index(fields=["state", "cluster", "partition"], name="jobs_by_state"),
                    models.Index(fields=["scheduler_id", "cluster"], name="jobs_by_id"),
                    models.Index(
                        condition=models.Q(("ended_at__isnull", False)), fields=["ended_at"], name="jobs_by_end"
                    ),
                    models.Index(
                        condition=models.Q(("is_followed", True), ("parent", None)),
                        fields=["cluster", "parent", "state"],
                        name="jobs_to_follow",
                    ),
                    models.Index(
                        condition=models.Q(models.Q(("noticed", "end"), _negated=True), ("parent", None)),
                        fields=["cluster", "parent", "state"],
                        name="jobs_to_notice",
                    ),
                    models.Index(
                        condition=models.Q(("is_measured", False), ("parent", None)),
                        fields=["cluster", "parent", "state"],
                        name="jobs_to_measure",
                    ),
                    models.Index(
                        condition=models.Q(("is_session", True)),
                        fields=["cluster", "session"],
                        name="jobs_open_sessions",
                    ),
                    models.Index(
                        condition=models.Q(("is_measured", False), ("kind", "run")),
                        fields=["cluster", "kind"],
                        name="jobs_runs_to_read",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="JobSettings",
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
                (
                    "stuck_minutes",
                    models.PositiveIntegerField(
                        default=20,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(525600),
                        ],
                    ),
                ),
                (
                    "session_minutes",
                    models.PositiveIntegerField(
                        default=480,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(525600),
                        ],
                    ),
                ),
                (
                    "sessions_per_person",
                    models.PositiveIntegerField(
                        default=2, validators=[django.core.validators.MaxValueValidator(2147483647)]
                    ),
                ),
                (
                    "session_idle_minutes",
                    models.PositiveIntegerField(
                        default=0, validators=[django.core.validators.MaxValueValidator(525600)]
                    ),
                ),
                ("session_partitions", models.JSONField(blank=True, default=list)),
                ("session_apps", models.JSONField(blank=True, default=list)),
                ("apps", models.JSONField(blank=True, default=list)),
                (
                    "terminals_per_person",
                    models.PositiveIntegerField(
                        default=10, validators=[django.core.validators.MaxValueValidator(2147483647)]
                    ),
                ),
                (
                    "terminal_idle_minutes",
                    models.PositiveIntegerField(
                        default=720,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(525600),
                        ],
                    ),
                ),
                ("session_notes", models.TextField(blank=True)),
                (
                    "prometheus_url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\Ahttps?://\\S+\\Z", "Give an address that starts with http:// or https://."
                            )
                        ],
                    ),
                ),
                (
                    "grafana_url",
                    models.CharField(
                        blank=True,
                        max_length=1000,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\Ahttps?://\\S+\\Z", "Give an address that starts with http:// or https://."
                            )
                        ],
                    ),
                ),
                ("charts", models.JSONField(blank=True, default=list)),
                (
                    "accounting_log",
                    models.CharField(
                        blank=True,
                        default="",
                        max_length=255,
                        validators=[
                            django.core.validators.RegexValidator("\\A/[\\w./+-]+\\Z", "Give an absolute path.")
                        ],
                    ),
                ),
                ("gpu_use_query", models.CharField(blank=True, default="", max_length=1000)),
            ],
        ),
        migrations.CreateModel(
            name="NoticeSettings",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("on_start", models.BooleanField(default=False, verbose_name="When a job starts")),
                ("on_end", models.BooleanField(default=False, verbose_name="When a job ends, in any way")),
                ("on_failure", models.BooleanField(default=False, verbose_name="When a job fails")),
                ("by_mail", models.BooleanField(default=True, verbose_name="By e-mail")),
                (
                    "encrypted_webhook",
                    core.encryption.EncryptedField(
                        blank=True, editable=False, help_text="Whoever has the address can post."
                    ),
                ),
            ],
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
            name="ChatMessage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now, null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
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
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("site_wide", False), ("project", None), _connector="OR"),
                        name="one_audience",
                    )
                ],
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
                        help_text="It is updated to match the nodes until someone edits it.",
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
                "constraints": [models.UniqueConstraint(fields=("cluster", "name"), name="one_size_of_a_name")],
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
                "constraints": [models.UniqueConstraint(fields=("cluster", "slug"), name="one_snippet_of_a_slug")],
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
                        default=django.utils.timezone.now,
                        help_text="The next try; null when there is to be none.",
                        null=True,
                    ),
                ),
                ("tries", models.PositiveIntegerField(default=0)),
                (
                    "ticket",
                    models.PositiveIntegerField(
                        db_column="claim",
                        default=1,
                        help_text="Allows one try on the cluster. It rises only when the last one certainly made no job.",
                    ),
                ),
                (
                    "maybe_sent",
                    models.BooleanField(default=False, help_text="The submit command may have run under this ticket."),
                ),
                (
                    "problem",
                    models.CharField(
                        blank=True,
                        choices=[
                            (
                                "unreachable",
                                "The cluster cannot be reached. The job is saved, and will be submitted when the cluster answers.",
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
                                "login_files",
                                "Your login files, such as .bash_profile, stopped the job from being sent.",
                            ),
                            (
                                "home",
                                "The script could not be saved in your home directory, which may be full or missing.",
                            ),
                            ("directory", "The job's folder does not exist, or you may not enter it."),
                            ("refused", "The scheduler refused this job."),
                            (
                                "restored",
                                "The portal was restored from a backup, in which this job was waiting to be sent. It was not sent afterwards. If you still want it, check that it has not run, and submit it again.",
                            ),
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
            options={
                "indexes": [
                    models.Index(
                        models.F("due_at"), condition=models.Q(("due_at__isnull", False)), name="submissions_due"
                    ),
                    models.Index(
                        models.F("user"),
                        models.F("due_at"),
                        condition=models.Q(("due_at__isnull", False)),
                        name="submissions_due_of_a_user",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("idempotency_key", ""), _negated=True),
                        fields=("user", "idempotency_key"),
                        name="one_job_for_each_key",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("partition", models.TextField()),
                ("core_seconds", models.BigIntegerField(default=0)),
                ("gpu_seconds", models.BigIntegerField(default=0)),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="clusters.cluster",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
                (
                    "supervisor",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "day", "cluster", "partition"), name="one_usage_a_day")
                ],
            },
        ),
        # The table stays, and allocations takes it over.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.DeleteModel(
                    name="Usage",
                ),
            ],
        ),
    ]
