from django.apps.registry import Apps
from django.db import migrations


def submit_limits(limits: str) -> dict[str, str]:
    values = zip(("MaxSubmitJobs", "GrpSubmitJobs"), limits.split(","), strict=False)
    return {name: value for name, value in values if value}


def move_kept_limits(apps: Apps, _editor: object) -> None:
    """Version 0.1 kept one set of limits for each account. Its PBS permits had none."""
    saved = apps.get_model("clusters", "SavedPermit").objects
    for grant in apps.get_model("clusters", "Grant").objects.exclude(limits_before_block=""):
        saved.create(
            login_id=grant.login_id, account=grant.account, rows={"*": submit_limits(grant.limits_before_block)}
        )
    for login in apps.get_model("clusters", "Login").objects.filter(cluster__scheduler="slurm"):
        for account, kept in login.kept_settings.items():
            # One that is also blocked was still there, since its removal had been refused.
            rows = {"": kept["settings"] | submit_limits(kept["limits"])}
            saved.get_or_create(
                login=login, account=account, defaults={"rows": rows, "is_removed": True, "needs_grant": True}
            )


class Migration(migrations.Migration):
    dependencies = [("clusters", "0002_saved_permits_and_closures")]
    operations = [migrations.RunPython(move_kept_limits, migrations.RunPython.noop)]
