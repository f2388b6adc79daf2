from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0013_tickets"),
    ]

    operations = [
        migrations.AlterField(
            model_name="job",
            name="state",
            field=models.CharField(
                choices=[
                    ("submitting", "Submitting"),
                    ("unconfirmed", "Unconfirmed"),
                    ("rejected", "Rejected"),
                    ("pending", "Pending"),
                    ("held", "Held"),
                    ("starting", "Starting"),
                    ("running", "Running"),
                    ("suspended", "Suspended"),
                    ("completed", "Completed"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                    ("timeout", "Timed out"),
                    ("out_of_memory", "Out of memory"),
                    ("preempted", "Preempted"),
                    ("node_failure", "Node failed"),
                    ("unknown", "Outcome unknown"),
                ],
                default="submitting",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="noticesettings",
            name="by_mail",
            field=models.BooleanField(default=True, verbose_name="By e-mail"),
        ),
        migrations.AlterField(
            model_name="size",
            name="is_proposed",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="It is updated to match the nodes until someone edits it.",
                verbose_name="proposed",
            ),
        ),
        migrations.AlterField(
            model_name="submission",
            name="problem",
            field=models.CharField(
                blank=True,
                choices=[
                    (
                        "unreachable",
                        "The cluster cannot be reached. The job is saved, and will be submitted when the cluster answers.",
                    ),
                    (
                        "reply_lost",
                        "The cluster's answer was lost, so the job may or may not be in the queue. The portal keeps looking and will never send it twice. Cancel it before you submit it again.",
                    ),
                    ("login", "The cluster refused your login, which may have expired. Tell the administrators."),
                    ("login_files", "Your login files, such as .bash_profile, stopped the job from being sent."),
                    ("home", "The script could not be saved in your home directory, which may be full or missing."),
                    ("directory", "The job's folder does not exist, or you may not enter it."),
                    ("refused", "The scheduler refused this job."),
                    (
                        "restored",
                        "The portal was restored from a backup, in which this job was waiting to be sent. It was not sent afterwards. If you still want it, check that it has not run, and submit it again.",
                    ),
                ],
                max_length=16,
            ),
        ),
    ]
