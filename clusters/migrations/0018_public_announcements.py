from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0017_saved_associations"),
    ]

    operations = [
        migrations.AddField(
            model_name="announcement",
            name="is_public",
            field=models.BooleanField(
                default=False,
                help_text="Shows it on the sign-in page too, where anyone can read it.",
                verbose_name="public",
            ),
        ),
    ]
