from typing import Any

from django.db import migrations, models
from django.db.models import OuterRef, Subquery


def date_made_logins(apps: Any, schema_editor: Any) -> None:
    """Version 0.1 kept no such time, but it made no account before its person had joined."""
    joined = apps.get_model("accounts", "User").objects.filter(pk=OuterRef("user")).values("date_joined")
    made = apps.get_model("clusters", "Login").objects.filter(origin="created", state__in=["exists", "ready", "closed"])
    made.update(made_at=Subquery(joined))


class Migration(migrations.Migration):
    dependencies = [("clusters", "0026_imported_people")]

    operations = [
        migrations.AddField(
            model_name="login",
            name="made_at",
            field=models.DateTimeField(
                editable=False, help_text="When the portal asked for the account, if it created one.", null=True
            ),
        ),
        migrations.RunPython(date_made_logins, migrations.RunPython.noop, elidable=True),
    ]
