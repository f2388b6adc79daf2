import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0010_branding"),
    ]

    operations = [
        migrations.AlterField(
            model_name="accountrequest",
            name="state",
            field=models.CharField(
                choices=[
                    ("invited", "Invited"),
                    ("unconfirmed", "E-mail not confirmed"),
                    ("pending", "Pending approval"),
                    ("approved", "Approved"),
                    ("declined", "Declined"),
                ],
                default="unconfirmed",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="membership",
            name="ends_on",
            field=models.DateField(blank=True, null=True, verbose_name="expiry date"),
        ),
        migrations.AlterField(
            model_name="membership",
            name="state",
            field=models.CharField(
                choices=[
                    ("pending", "Pending approval"),
                    ("approved", "Approved, being set up"),
                    ("active", "Active"),
                    ("declined", "Declined"),
                    ("withdrawn", "Withdrawn"),
                    ("revoked", "Revoked"),
                    ("expired", "Expired"),
                ],
                default="pending",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="project",
            name="acknowledgement",
            field=models.TextField(
                blank=True,
                help_text="The text to quote in papers that used the project's nodes.",
                verbose_name="acknowledgement",
            ),
        ),
        migrations.AlterField(
            model_name="renewal",
            name="state",
            field=models.CharField(
                choices=[
                    ("pending", "Pending approval"),
                    ("approved", "Approved"),
                    ("declined", "Declined"),
                    ("withdrawn", "No longer applies"),
                ],
                default="pending",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="site",
            name="account_days",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="Access lasts through this date. Leave it empty for no expiry.",
                null=True,
                validators=[django.core.validators.MaxValueValidator(32767)],
                verbose_name="an account's usual term, in days",
            ),
        ),
        migrations.AlterField(
            model_name="site",
            name="acknowledgement",
            field=models.TextField(
                blank=True,
                help_text="The text to quote in papers that used the cluster.",
                verbose_name="acknowledgement",
            ),
        ),
        migrations.AlterField(
            model_name="site",
            name="escalate_days",
            field=models.PositiveSmallIntegerField(
                default=7,
                validators=[django.core.validators.MaxValueValidator(32767)],
                verbose_name="days before a request is escalated to staff",
            ),
        ),
        migrations.AlterField(
            model_name="site",
            name="staff_decide_too",
            field=models.BooleanField(
                default=False,
                help_text="An account needs both its professor and an administrator.",
                verbose_name="staff must also approve",
            ),
        ),
    ]
