from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="login",
            name="identity_changed",
            field=models.BooleanField(default=False, help_text="The helper has yet to act on a new identity mode."),
        ),
    ]
