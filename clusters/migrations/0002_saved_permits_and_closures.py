import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="grant",
            name="state",
            field=models.CharField(
                choices=[
                    ("wanted", "Being added to the scheduler"),
                    ("listed", "Added, being checked"),
                    ("joining", "In the group; waiting for Slurm to see it, which takes up to ten minutes"),
                    ("proven", "In force"),
                    ("closed", "On hold while the account is closed"),
                    ("unwanted", "Being removed"),
                    ("blocked", "New jobs blocked; removed when the last job ends"),
                    ("parting", "Out of the group; waiting for Slurm to see it, which takes up to ten minutes"),
                ],
                default="wanted",
                max_length=8,
            ),
        ),
        migrations.CreateModel(
            name="Closure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("is_blocked", models.BooleanField(default=False)),
                ("cancel_jobs", models.BooleanField(default=False, help_text="Until none is left after the block.")),
                ("cancelled_at", models.DateTimeField(help_text="When the scheduler last accepted that.", null=True)),
                (
                    "shortfalls",
                    models.JSONField(default=dict, help_text="The cause of each. Staff have been told of these."),
                ),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "login",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="closure", to="clusters.login"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SavedPermit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(blank=True, max_length=64)),
                ("rows", models.JSONField(help_text="Its limits and rights, in a form that only the scheduler reads.")),
                (
                    "is_removed",
                    models.BooleanField(default=False, help_text="If it is gone, that was the portal's doing."),
                ),
                (
                    "needs_grant",
                    models.BooleanField(
                        default=False, help_text="A decision ended it, so only another brings it back."
                    ),
                ),
                ("was_default", models.BooleanField(default=False)),
                ("default_moved_to", models.CharField(blank=True, max_length=64)),
                ("problem", models.TextField(blank=True)),
                (
                    "login",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="saved_permits", to="clusters.login"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("login", "account"), name="one_saved_permit_for_each_account")
                ],
            },
        ),
    ]
