import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_composersettings_submission_script_name_autoscaling_and_more"),
    ]

    operations = [
        migrations.AddField(
            model_name="draft",
            name="opened_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="When the page that saved it last was loaded."
            ),
        ),
    ]
