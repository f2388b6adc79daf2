from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="submission",
            name="problem",
            field=models.CharField(
                blank=True,
                choices=[
                    ("unreachable", "The cluster cannot be reached. The job is safe here, and goes out when it can."),
                    (
                        "reply_lost",
                        "The cluster's answer was lost, so the job may or may not be in the queue. The portal keeps looking and will never send it twice. Cancel it before you submit it again.",
                    ),
                    ("login", "The cluster refused your login, which may have expired. Tell the administrators."),
                    ("home", "The script could not be saved in your home folder, which may be full or missing."),
                    ("directory", "The job's folder does not exist, or you may not enter it."),
                    ("refused", "The scheduler refused this job."),
                ],
                max_length=16,
            ),
        ),
    ]
