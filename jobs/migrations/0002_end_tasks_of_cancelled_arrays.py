from django.apps.registry import Apps
from django.db import migrations

QUEUED = ("running", "starting", "suspended", "pending", "held")


def end_tasks(apps: Apps, schema_editor: object) -> None:
    """An array that scancel -u or -n ended was taken for a plain job, and its tasks were left as they were.

    They end when the array did. The next count then takes back what they were charged since.
    """
    jobs = apps.get_model("jobs", "Job").objects
    left = jobs.filter(state__in=QUEUED, parent__state="cancelled")
    for array in jobs.filter(pk__in=left.values("parent")):
        ending = {"state": array.state, "raw_state": array.raw_state, "ended_at": array.ended_at, "reason": ""}
        left.filter(parent=array).update(**ending, is_counted=False)
    # Where the bare id was not the first row, it became a member without a name.
    jobs.filter(kind="job", member="", parent__isnull=False).update(kind="range", member="[rest]")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [migrations.RunPython(end_tasks, migrations.RunPython.noop)]
