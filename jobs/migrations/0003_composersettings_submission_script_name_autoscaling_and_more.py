import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_alter_mail_due_at"),
        ("clusters", "0004_catalog_login_accounts_partition_allowed_qos_and_more"),
        ("jobs", "0002_alter_submission_problem"),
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
        migrations.AddField(
            model_name="submission",
            name="script_name",
            field=models.CharField(default="job.sh", max_length=255),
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
    ]
