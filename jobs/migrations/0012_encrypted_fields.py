from django.db import migrations

from core.encryption import EncryptedField


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0011_let_chunks_span_vnodes"),
    ]

    # The columns stay as they are.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="noticesettings",
                    name="encrypted_webhook",
                    field=EncryptedField(blank=True, editable=False, help_text="Whoever has the address can post."),
                ),
            ]
        )
    ]
