"""For a new database, which it makes in a fraction of the time. An older one takes the steps that this replaces."""

import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    replaces = [
        ("portal", "0001_initial"),
        ("portal", "0002_file_audit_events"),
        ("portal", "0003_loaded_values"),
        ("portal", "0004_health"),
        ("portal", "0005_carry_over_admin_log"),
        ("portal", "0006_drop_admin_log"),
    ]

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Backup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("path", models.TextField()),
                ("size", models.BigIntegerField(help_text="In bytes. None if it failed.", null=True)),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Checkup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "language",
                    models.CharField(help_text="That of whoever asked, and so of the findings.", max_length=10),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("findings", models.JSONField(default=list)),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="LoadedValues",
            fields=[
                (
                    "subject_id",
                    models.CharField(
                        help_text="As in the audit log.", max_length=100, primary_key=True, serialize=False
                    ),
                ),
                ("values", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("sender", models.CharField(max_length=16, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("started_at", models.DateTimeField()),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "ordering": ["name"],
            },
        ),
    ]
