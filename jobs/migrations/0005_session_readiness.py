from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0001_initial"),
        ("jobs", "0004_read_earlier_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="session",
            field=models.CharField(
                choices=[("waiting", "Waiting"), ("ready", "Ready"), ("closed", "Closed")],
                default="waiting",
                max_length=8,
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", False)), fields=["ended_at"], name="jobs_by_end"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("is_session", True)), fields=["cluster", "session"], name="jobs_open_sessions"
            ),
        ),
    ]
