from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0012_pbs_defaults_and_reservations"),
    ]

    operations = [
        migrations.AddField(
            model_name="login",
            name="needs_default_account",
            field=models.BooleanField(
                editable=False,
                help_text="For a linked login, whether it came with no other scheduler account.",
                null=True,
            ),
        ),
    ]
