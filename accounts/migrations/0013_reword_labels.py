import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0012_login_requests"),
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.AlterField(
            model_name="loginrequest",
            name="state",
            field=models.CharField(
                choices=[
                    ("pending", "Pending approval"),
                    ("approved", "Approved"),
                    ("declined", "Declined"),
                    ("taken", "Name taken"),
                ],
                default="pending",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="user",
            name="ends_on",
            field=models.DateField(blank=True, null=True, verbose_name="expiry date"),
        ),
        migrations.AlterConstraint(
            model_name="user",
            name="one_user_per_email",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("email"),
                name="one_user_per_email",
                violation_error_message="This e-mail address is in use.",
            ),
        ),
    ]
