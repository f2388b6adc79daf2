"""PBS lets a chunk span its host's vnodes. The old default said otherwise, and refused valid jobs."""

from typing import Any

from django.db import migrations


def allow(apps: Any, schema_editor: Any) -> None:
    settings = apps.get_model("jobs", "ComposerSettings").objects
    settings.filter(cluster__scheduler="pbs", cluster__is_connected=True).update(chunks_span_vnodes=True)
    for cluster in apps.get_model("clusters", "Cluster").objects.filter(slug="pbs-sample", is_connected=False):
        settings.get_or_create(cluster=cluster, defaults={"chunks_span_vnodes": False})


class Migration(migrations.Migration):
    dependencies = [("jobs", "0010_suspensions_and_spanning_chunks")]

    operations = [migrations.RunPython(allow, migrations.RunPython.noop)]
