import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import clusters.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Cluster",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(unique=True, verbose_name="short name")),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "scheduler",
                    models.CharField(
                        choices=[("slurm", "Slurm")], default="slurm", max_length=16, verbose_name="scheduler"
                    ),
                ),
                ("host", models.CharField(max_length=253, verbose_name="host")),
                (
                    "port",
                    models.PositiveIntegerField(
                        default=22,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(65535),
                        ],
                    ),
                ),
                ("host_keys", models.JSONField(default=list)),
                ("jump_host", models.CharField(blank=True, max_length=253)),
                (
                    "jump_port",
                    models.PositiveIntegerField(
                        default=22,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(65535),
                        ],
                    ),
                ),
                (
                    "jump_user",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_][A-Za-z0-9_.@-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                ("jump_host_keys", models.JSONField(blank=True, default=list)),
                (
                    "operator",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_][A-Za-z0-9_.@-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                (
                    "identity",
                    models.CharField(
                        choices=[
                            ("certificate", "A short-lived certificate"),
                            ("key", "A key pair for each person"),
                            ("shared", "One login for everyone"),
                        ],
                        default="certificate",
                        max_length=16,
                    ),
                ),
                (
                    "helper",
                    models.CharField(
                        blank=True,
                        max_length=255,
                        validators=[django.core.validators.RegexValidator("\\A/", "Give an absolute path.")],
                    ),
                ),
                (
                    "default_account",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9_][a-z0-9_.-]*\\Z",
                                "Use lower-case letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                (
                    "poll_seconds",
                    models.PositiveIntegerField(default=15, validators=[django.core.validators.MinValueValidator(2)]),
                ),
                (
                    "follow_seconds",
                    models.PositiveIntegerField(default=2, validators=[django.core.validators.MinValueValidator(1)]),
                ),
                (
                    "encrypted_operator_key",
                    models.TextField(default=clusters.encryption.new_encrypted_key, editable=False),
                ),
                ("encrypted_ca_key", models.TextField(default=clusters.encryption.new_encrypted_key, editable=False)),
                ("version", models.CharField(blank=True, editable=False, max_length=64, verbose_name="version")),
                ("keeps_history", models.BooleanField(default=True, editable=False)),
            ],
            options={
                "verbose_name": "cluster",
                "verbose_name_plural": "clusters",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Catalog",
            fields=[
                (
                    "cluster",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="catalog",
                        serialize=False,
                        to="clusters.cluster",
                    ),
                ),
                ("qos", models.JSONField(default=list)),
                ("reservations", models.JSONField(default=list)),
                ("modules", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Login",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_][A-Za-z0-9_.@-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                        verbose_name="login",
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[("created", "Created by the portal"), ("linked", "An existing account")],
                        default="created",
                        max_length=8,
                        verbose_name="origin",
                    ),
                ),
                (
                    "uses_key",
                    models.BooleanField(
                        default=False,
                        help_text="For a sudoer or a scheduler administrator, whom the portal's certificates must never open.",
                        verbose_name="use a key pair",
                    ),
                ),
                ("encrypted_key", models.TextField(default=clusters.encryption.new_encrypted_key, editable=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("wanted", "Being created"),
                            ("taken", "Name taken"),
                            ("exists", "Being checked"),
                            ("ready", "Ready"),
                        ],
                        default="wanted",
                        max_length=8,
                        verbose_name="state",
                    ),
                ),
                (
                    "identity_changed",
                    models.BooleanField(default=False, help_text="The helper has yet to act on a new identity mode."),
                ),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("problem", models.TextField(blank=True, verbose_name="problem")),
                ("uid", models.BigIntegerField(blank=True, null=True)),
                (
                    "accounts",
                    models.JSONField(
                        blank=True, default=dict, help_text="For each scheduler account, what the catalog poll read."
                    ),
                ),
                ("groups", models.JSONField(blank=True, default=list)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="logins",
                        to="clusters.cluster",
                        verbose_name="cluster",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="logins",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="person",
                    ),
                ),
            ],
            options={
                "verbose_name": "login",
                "verbose_name_plural": "logins",
                "ordering": ["cluster_id", "name"],
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("wanted", "Being added to the scheduler"),
                            ("listed", "Added, being checked"),
                            ("proven", "In force"),
                            ("unwanted", "Being removed"),
                            ("blocked", "New jobs blocked; removed when the last job ends"),
                        ],
                        default="wanted",
                        max_length=8,
                    ),
                ),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("problem", models.TextField(blank=True)),
                ("limits_before_block", models.TextField(blank=True, help_text="Empty unless the portal blocked it.")),
                (
                    "login",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="grants", to="clusters.login"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("idle", "Free"),
                            ("mixed", "Partly used"),
                            ("allocated", "Full"),
                            ("reserved", "Reserved"),
                            ("draining", "Finishing its jobs"),
                            ("drained", "Out of service"),
                            ("powered_off", "Off until needed"),
                            ("booting", "Booting"),
                            ("down", "Down"),
                        ],
                        max_length=16,
                    ),
                ),
                ("raw_state", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("partitions", models.JSONField(default=list)),
                ("features", models.JSONField(default=list)),
                ("cpus", models.IntegerField()),
                ("cpus_used", models.IntegerField()),
                ("memory_mib", models.BigIntegerField()),
                ("memory_used_mib", models.BigIntegerField()),
                ("gpus", models.JSONField(default=dict)),
                ("gpus_used", models.JSONField(default=dict)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="nodes", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["cluster_id", "name"],
            },
        ),
        migrations.CreateModel(
            name="Partition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("is_default", models.BooleanField(default=False)),
                ("is_hidden", models.BooleanField(default=False)),
                ("accepts_jobs", models.BooleanField(default=True)),
                ("raw_state", models.TextField()),
                ("max_seconds", models.BigIntegerField(null=True)),
                ("default_seconds", models.BigIntegerField(null=True)),
                ("max_nodes", models.IntegerField(null=True)),
                ("allowed_accounts", models.JSONField(default=list)),
                ("denied_accounts", models.JSONField(default=list)),
                ("allowed_groups", models.JSONField(default=list)),
                ("allowed_qos", models.JSONField(default=list)),
                ("denied_qos", models.JSONField(default=list)),
                ("qos", models.TextField(blank=True)),
                ("max_cpus_per_node", models.IntegerField(null=True)),
                ("max_memory_mib", models.BigIntegerField(null=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="partitions", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["cluster_id", "-is_default", "name"],
            },
        ),
        migrations.CreateModel(
            name="ProjectPartition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                (
                    "account",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9_][a-z0-9_.-]*\\Z",
                                "Use lower-case letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="project_partitions",
                        to="clusters.cluster",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="partitions", to="accounts.project"
                    ),
                ),
            ],
            options={
                "ordering": ["cluster_id", "name"],
            },
        ),
        migrations.CreateModel(
            name="QueueEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scheduler_id", models.TextField()),
                ("number", models.BigIntegerField(help_text="The digits that the id starts with, for sorting.")),
                ("name", models.TextField()),
                ("owner", models.TextField()),
                ("account", models.TextField(blank=True)),
                ("partition", models.TextField()),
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
                        max_length=16,
                    ),
                ),
                ("raw_state", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("submitted_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("time_limit", models.BigIntegerField(null=True)),
                ("nodes", models.IntegerField()),
                ("cpus", models.IntegerField()),
                ("gpus", models.IntegerField()),
                ("node_list", models.TextField(blank=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="queue", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["cluster_id", "-state", "number", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Routine",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=16)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("holder", models.UUIDField(blank=True, null=True)),
                ("leased_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "requested",
                    models.BooleanField(default=False, help_text="Something changed since the last run began."),
                ),
                (
                    "succeeded_at",
                    models.DateTimeField(blank=True, help_text="When the last good run began.", null=True),
                ),
                ("error", models.TextField(blank=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="routines", to="clusters.cluster"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="login",
            constraint=models.UniqueConstraint(fields=("cluster", "user"), name="one_login_for_each_person"),
        ),
        migrations.AddConstraint(
            model_name="login",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "taken"), _negated=True),
                fields=("cluster", "name"),
                name="one_person_for_each_login",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(fields=("login", "account"), name="one_grant_for_each_account"),
        ),
        migrations.AddConstraint(
            model_name="node",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="one_node_of_a_name"),
        ),
        migrations.AddConstraint(
            model_name="partition",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="one_partition_of_a_name"),
        ),
        migrations.AddConstraint(
            model_name="projectpartition",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="one_project_for_each_partition"),
        ),
        migrations.AddIndex(
            model_name="queueentry",
            index=models.Index(fields=["cluster", "-state", "number"], name="clusters_qu_cluster_874280_idx"),
        ),
        migrations.AddConstraint(
            model_name="routine",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="one_routine_of_a_name"),
        ),
    ]
