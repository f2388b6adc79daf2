from django.apps.registry import Apps
from django.db import migrations

RESOURCES = {"cpus": "cpu", "nodes": "node", "gpus": "gres/gpu", "memory_mib": "mem"}
FLAGS = {"beats_partition_qos": "OverPartQOS", "lifts_partition_time": "PartitionTimeLimit"}
# Each old key, with the limits that its resources and its number of jobs become.
RULES = {"limits": ("MaxTRES", ""), "for_one_user": ("MaxTRESPU", "MaxJobsPU"), "for_all": ("GrpTRES", "GrpJobs")}


def restate_qos(apps: Apps, _editor: object) -> None:
    """So that the same limits hold until the catalog is next read."""
    for catalog in apps.get_model("clusters", "Catalog").objects.all():
        restated = []
        for old in catalog.qos:
            limits: dict[str, dict[str, int]] = {}
            for key, (of_resources, of_jobs) in RULES.items():
                for name, most in old.get(key, {}).items():
                    if name == "time_seconds":
                        limits["MaxWall"] = {"wall": most // 60}
                    elif name == "jobs":
                        limits[of_jobs] = {"jobs": most}
                    else:
                        limits.setdefault(of_resources, {})[RESOURCES[name]] = most
            flags = [flag for key, flag in FLAGS.items() if old.get(key)]
            restated.append({"name": old["name"], "limits": limits, "flags": flags})
        catalog.qos = restated
        catalog.save(update_fields=["qos"])


class Migration(migrations.Migration):
    dependencies = [("clusters", "0010_limits_in_force")]
    operations = [migrations.RunPython(restate_qos, migrations.RunPython.noop)]
