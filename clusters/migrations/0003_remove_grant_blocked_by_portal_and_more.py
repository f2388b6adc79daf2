from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0002_login_identity_changed"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="grant",
            name="blocked_by_portal",
        ),
        migrations.AddField(
            model_name="grant",
            name="limits_before_block",
            field=models.TextField(blank=True, help_text="Empty unless the portal blocked it."),
        ),
    ]
