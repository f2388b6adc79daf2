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
            model_name="mail",
            name="cause",
            field=models.CharField(
                blank=True,
                choices=[
                    ("no_host", "The mail server's name could not be looked up. Check EMAIL_URL."),
                    ("unreachable", "The mail server could not be reached. Check that it runs, and check EMAIL_URL."),
                    ("no_answer", "The mail server hung up, or did not answer in time."),
                    ("tls", "No secure connection could be made. Check the server's certificate, and EMAIL_URL."),
                    ("sign_in", "The mail server did not let the portal sign in. Check the password in EMAIL_URL."),
                    ("sender", "The mail server refused the portal's own address. Check PORTAL_FROM_EMAIL."),
                    ("recipient", "The mail server will not deliver to this address."),
                    ("later", "The mail server asked the portal to try again later."),
                    ("refused", "The mail server refused this e-mail."),
                    ("malformed", "The address or the subject has characters that an e-mail cannot carry."),
                ],
                default="",
                editable=False,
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
