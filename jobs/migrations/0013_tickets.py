from django.db import migrations, models

TICKET = "Allows one try on the cluster. It rises only when the last one certainly made no job."
MAYBE_SENT = "The submit command may have run under this ticket."


class Migration(migrations.Migration):
    dependencies = [("jobs", "0012_encrypted_fields")]

    # The columns stay as they are.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("submission", "claim", "ticket"),
                migrations.AlterField(
                    "submission", "ticket", models.PositiveIntegerField(db_column="claim", default=1, help_text=TICKET)
                ),
                migrations.AlterField(
                    "submission", "maybe_sent", models.BooleanField(default=False, help_text=MAYBE_SENT)
                ),
            ]
        )
    ]
