import re

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0019_new_and_retired"),
    ]

    operations = [
        migrations.AlterField(
            model_name="announcement",
            name="cluster",
            field=models.ForeignKey(
                blank=True,
                help_text="Leave it empty for all.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="clusters.cluster",
                verbose_name="cluster",
            ),
        ),
        migrations.AlterField(
            model_name="cluster",
            name="host",
            field=models.CharField(
                max_length=253,
                validators=[
                    django.core.validators.RegexValidator(
                        "\\A(?:(?:[A-Za-z0-9_][\\w-]{0,62}(?:\\.|\\Z))+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)\\Z",
                        "Enter only a host name or IP address, with no user or port.",
                        flags=re.RegexFlag["ASCII"],
                    )
                ],
                verbose_name="host",
            ),
        ),
        migrations.AlterField(
            model_name="cluster",
            name="jump_host",
            field=models.CharField(
                blank=True,
                max_length=253,
                validators=[
                    django.core.validators.RegexValidator(
                        "\\A(?:(?:[A-Za-z0-9_][\\w-]{0,62}(?:\\.|\\Z))+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)\\Z",
                        "Enter only a host name or IP address, with no user or port.",
                        flags=re.RegexFlag["ASCII"],
                    )
                ],
            ),
        ),
        migrations.AlterField(
            model_name="drift",
            name="kind",
            field=models.CharField(
                choices=[
                    ("open_partition", "A project's partition takes jobs from people outside the project"),
                    ("power_under_ca", "The portal's CA can log in to an account with elevated privileges"),
                    ("no_account", "The Unix account is gone"),
                    ("other_uid", "The name now belongs to another uid"),
                    ("not_in_group", "A member is missing from the group"),
                    ("extra_permit", "The scheduler admits someone whom nobody approved"),
                    ("extra_in_group", "The group holds someone whom nobody approved"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="intervention",
            name="action",
            field=models.CharField(
                choices=[
                    ("cancel", "Cancel"),
                    ("hold", "Hold"),
                    ("release", "Release"),
                    ("drain", "Drain"),
                    ("resume", "Resume"),
                ],
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="intervention",
            name="state",
            field=models.CharField(
                choices=[("wanted", "In progress"), ("completed", "Done"), ("failed", "Not done")],
                default="wanted",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="login",
            name="power",
            field=models.CharField(
                blank=True,
                choices=[
                    ("sudo", "It may use sudo."),
                    ("scheduler", "It may administer the scheduler."),
                    ("protected", "The helper's configuration protects it."),
                ],
                editable=False,
                help_text="Why the portal logs in with a key, and not with a certificate.",
                max_length=10,
                verbose_name="elevated privileges",
            ),
        ),
        migrations.AlterField(
            model_name="login",
            name="proof",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "None"),
                    ("key", "Its owner added the portal's key"),
                    ("directory", "The site's directory names it"),
                    ("old_link", "Linked before verification was required"),
                    ("kept", "Linked before verification was required, and reviewed"),
                    ("doubted", "None; the keys that the portal wrote there are being removed"),
                ],
                editable=False,
                max_length=10,
                verbose_name="verification",
            ),
        ),
        migrations.AlterField(
            model_name="node",
            name="state",
            field=models.CharField(
                choices=[
                    ("idle", "Idle"),
                    ("mixed", "Mixed"),
                    ("allocated", "Allocated"),
                    ("reserved", "Reserved"),
                    ("draining", "Draining"),
                    ("drained", "Drained"),
                    ("powered_off", "Powered down"),
                    ("booting", "Booting"),
                    ("down", "Down"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="queueentry",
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
                max_length=16,
            ),
        ),
    ]
