from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, call_command
from django.core.validators import validate_email
from django.db import transaction

from accounts.approvals import login_names
from accounts.audit.changes import difference, stored_values
from accounts.auth import passwords
from accounts.mail.change_notices import tell_of_changes
from accounts.models import AuditEvent, User


class Command(BaseCommand):
    help = "Makes someone an administrator, and prints a link that sets their password. It needs no mail."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--name", default="", help="their full name")

    def handle(self, *args: Any, email: str, name: str, **options: Any) -> None:
        try:
            validate_email(email)
        except ValidationError:
            raise CommandError(f"{email} is not an e-mail address.") from None
        call_command("migrate", verbosity=0)
        with transaction.atomic():
            user = User.objects.filter(email__iexact=email).first()
            before = stored_values(user) if user else {}
            user = user or User.objects.create_user(login_names.free_username(email), email)
            if not user.is_active:
                raise CommandError(f"The account of {email} is closed. Give another address.")
            user.is_staff, user.name = True, name[:150] or user.name or user.username
            user.save()
            action = AuditEvent.Action.RECORD_EDITED if before else AuditEvent.Action.RECORD_ADDED
            changes = difference(before, stored_values(user))
            AuditEvent.record(None, action, user, "By add_admin", changes=changes)
            if before:
                tell_of_changes(user, None, changes)
        self.stdout.write(f"{user} is an administrator. This link sets their password, once, within three days:")
        self.stdout.write(settings.PORTAL_URL + passwords.password_path(user))
