from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0004_catalog_login_accounts_partition_allowed_qos_and_more"),
    ]

    operations = [
        migrations.AlterField(
            model_name="login",
            name="accounts",
            field=models.JSONField(
                blank=True, default=dict, help_text="For each scheduler account, what the catalog poll read."
            ),
        ),
    ]
