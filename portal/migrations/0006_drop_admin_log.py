"""The table's foreign key would keep a person from being deleted.

It goes in a transaction of its own, since PostgreSQL alters no table while checks of new rows are pending.
"""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("portal", "0005_carry_over_admin_log")]
    operations = [migrations.RunSQL("DROP TABLE IF EXISTS django_admin_log", migrations.RunSQL.noop)]
