from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("clusters", "0003_move_kept_limits")]
    operations = [
        migrations.RemoveField(model_name="grant", name="limits_before_block"),
        migrations.RemoveField(model_name="login", name="kept_settings"),
    ]
