from django.db import migrations

from core.encryption import EncryptedField


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0007_restore"),
    ]

    # The columns stay as they are.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="user",
                    name="encrypted_totp_key",
                    field=EncryptedField(blank=True),
                ),
            ]
        )
    ]
