from django.apps.registry import Apps
from django.db import migrations


def record_accounts(apps: Apps, _editor: object) -> None:
    """Each only opens its partition, as it did, until staff list it as the project's own."""
    account = apps.get_model("clusters", "ProjectAccount")
    partitions = apps.get_model("clusters", "ProjectPartition").objects.filter(cluster__scheduler="slurm")
    rows = (
        account(project_id=row.project_id, cluster_id=row.cluster_id, name=row.account, is_for_partition=True)
        for row in partitions.exclude(account="").order_by("pk")
    )
    account.objects.bulk_create(rows, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("clusters", "0024_shared_partitions")]
    operations = [migrations.RunPython(record_accounts, migrations.RunPython.noop)]
