from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def close_until_read(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The stored snapshot may hold what the site keeps private. The next poll says whether it does."""
    everything = dict.fromkeys(["jobs", "usage", "reservations", "nodes", "partitions"], True)
    clusters = apps.get_model("clusters", "Cluster").objects.using(editor.connection.alias)
    clusters.filter(is_connected=True).update(privacy=everything)


class Migration(migrations.Migration):
    dependencies = [("clusters", "0008_review_after_a_restore")]

    operations = [
        migrations.AddField(
            model_name="cluster",
            name="privacy",
            field=models.JSONField(
                default=dict, editable=False, help_text="What the scheduler keeps from ordinary users."
            ),
        ),
        migrations.RunPython(close_until_read, migrations.RunPython.noop),
    ]
