from django.apps.registry import Apps
from django.db import migrations


def forget_commands(apps: Apps, _editor: object) -> None:
    """The line typed in "Run a command here" was its job's title, which others see. The script still has it."""
    jobs = apps.get_model("jobs", "Job").objects
    jobs.filter(name="command", submission__idempotency_key__startswith="command-").update(title="")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_end_tasks_of_cancelled_arrays")]
    operations = [migrations.RunPython(forget_commands, migrations.RunPython.noop)]
