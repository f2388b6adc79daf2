from django.db import migrations


class Migration(migrations.Migration):
    """The table stays as it is, and allocations takes it over."""

    dependencies = [("jobs", "0016_session_settings")]

    operations = [
        *(migrations.RemoveIndex("usage", f"usage_by_{name}") for name in ("day", "supervisor", "project")),
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel("Usage")]),
    ]
