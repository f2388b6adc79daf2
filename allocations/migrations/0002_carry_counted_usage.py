from collections import defaultdict
from typing import Any

from django.db import migrations


def carry(apps: Any, schema_editor: Any) -> None:
    """Version 0.1's sums become rollups, of consumers that have no runs."""
    counted, consumer, usage = (apps.get_model("allocations", name) for name in ("CountedUsage", "Consumer", "Usage"))
    logins = apps.get_model("clusters", "Login").objects.values_list("cluster", "user", "name")
    names = {(cluster, user): name for cluster, user, name in logins}
    whose = ("cluster_id", "user_id", "partition", "supervisor_id", "project_id")
    for key in list(counted.objects.values(*whose).distinct()):
        owner = names.get((key["cluster_id"], key["user_id"]), "")
        carrier = consumer.objects.create(is_carried=True, owner=owner, **key)
        sums: dict[Any, list[int]] = defaultdict(lambda: [0, 0])
        for row in counted.objects.filter(**key):
            for period in ((False, row.day), (True, row.day.replace(day=1))):
                sums[period][0] += row.core_seconds
                sums[period][1] += row.gpu_seconds
        usage.objects.bulk_create(
            usage(consumer=carrier, is_month=is_month, day=day, core_seconds=cores, gpu_seconds=gpus)
            for (is_month, day), (cores, gpus) in sums.items()
        )


class Migration(migrations.Migration):
    dependencies = [("allocations", "0001_initial")]

    operations = [migrations.RunPython(carry)]
