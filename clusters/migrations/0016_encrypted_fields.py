from django.db import migrations

from clusters.encryption import new_encrypted_key
from core.encryption import EncryptedField


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0015_login_variables"),
    ]

    # The columns stay as they are.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="claim",
                    name="encrypted_key",
                    field=EncryptedField(default=new_encrypted_key),
                ),
                migrations.AlterField(
                    model_name="cluster",
                    name="encrypted_ca_key",
                    field=EncryptedField(default=new_encrypted_key, editable=False),
                ),
                migrations.AlterField(
                    model_name="cluster",
                    name="encrypted_next_ca_key",
                    field=EncryptedField(blank=True, editable=False),
                ),
                migrations.AlterField(
                    model_name="cluster",
                    name="encrypted_next_operator_key",
                    field=EncryptedField(blank=True, editable=False),
                ),
                migrations.AlterField(
                    model_name="cluster",
                    name="encrypted_operator_key",
                    field=EncryptedField(default=new_encrypted_key, editable=False),
                ),
                migrations.AlterField(
                    model_name="login",
                    name="encrypted_key",
                    field=EncryptedField(default=new_encrypted_key, editable=False),
                ),
            ]
        )
    ]
