"""The table of Django's admin, as version 0.1 had it."""

from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.utils import timezone

ADDITION, CHANGE, DELETION = 1, 2, 3


def log_in_admin(actor, row, flag, message=""):
    moment = "datetime" if connection.vendor == "sqlite" else "timestamp with time zone"
    now, kind = connection.ops.adapt_datetimefield_value(timezone.now()), ContentType.objects.get_for_model(row)
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TABLE IF NOT EXISTS django_admin_log (action_time {moment}, "
            "user_id bigint REFERENCES accounts_user, content_type_id integer REFERENCES django_content_type, "
            "object_id text, object_repr varchar(200), action_flag smallint, change_message text)"
        )
        cursor.execute(
            "INSERT INTO django_admin_log VALUES (%s, %s, %s, %s, %s, %s, %s)",
            [now, actor.pk, kind.pk, str(row.pk), str(row)[:200], flag, message],
        )
