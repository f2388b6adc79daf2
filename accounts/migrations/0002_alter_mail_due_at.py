import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="mail",
            name="due_at",
            field=models.DateTimeField(
                db_index=True, default=django.utils.timezone.now, null=True, verbose_name="next try"
            ),
        ),
    ]
