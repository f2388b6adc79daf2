from django.apps.registry import Apps
from django.db import migrations, models


def settle_runs(apps: Apps, schema_editor: object) -> None:
    """These runs do not say how much of them was counted as the job, so they are not counted again."""
    apps.get_model("jobs", "Job").objects.filter(kind="run").update(is_counted=True, is_measured=True)


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0001_initial"),
        ("jobs", "0003_forget_commands_in_titles"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("is_measured", False), ("kind", "run")),
                fields=["cluster", "kind"],
                name="jobs_runs_to_read",
            ),
        ),
        migrations.RunPython(settle_runs, migrations.RunPython.noop),
    ]
