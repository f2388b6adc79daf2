import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0003_remove_grant_blocked_by_portal_and_more"),
    ]

    operations = [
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
        migrations.AddField(
            model_name="login",
            name="accounts",
            field=models.JSONField(
                blank=True, default=dict, help_text="For each scheduler account, its `qos` and `default`."
            ),
        ),
        migrations.AddField(
            model_name="partition",
            name="allowed_qos",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="partition",
            name="denied_qos",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="partition",
            name="max_cpus_per_node",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="partition",
            name="max_memory_mib",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="partition",
            name="qos",
            field=models.TextField(blank=True),
        ),
    ]
