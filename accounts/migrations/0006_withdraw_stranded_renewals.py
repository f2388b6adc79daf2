"""Version 0.1 left a renewal pending when its membership was ended or replaced, and nobody could approve it."""

from typing import Any

from django.db import migrations
from django.utils import timezone


def withdraw(apps: Any, schema_editor: Any) -> None:
    memberships = apps.get_model("accounts", "Membership").objects
    for renewal in apps.get_model("accounts", "Renewal").objects.filter(state="pending", membership__isnull=False):
        own = renewal.membership
        newer = memberships.filter(user=own.user_id, project=own.project_id, created_at__gt=own.created_at)
        if own.state in ("revoked", "withdrawn") or (own.state == "expired" and newer.exists()):
            renewal.state, renewal.decided_at = "withdrawn", timezone.now()
            renewal.save(update_fields=["state", "decided_at"])


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_mail_sender_and_withdrawn_renewals")]
    operations = [migrations.RunPython(withdraw, migrations.RunPython.noop)]
