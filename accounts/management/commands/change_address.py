from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from accounts.auth import addresses
from accounts.models import User
from core.errors import Conflict


class Command(BaseCommand):
    help = "Changes someone's address without their confirmation, for when they have lost their mailbox."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("address")

    def handle(self, *args: Any, username: str, address: str, **options: Any) -> None:
        person = User.objects.filter(username__iexact=username).first()
        if person is None:
            raise CommandError(f"Nobody has the username {username}.")
        try:
            addresses.change_from_shell(person, address)
        except ValidationError as error:
            raise CommandError(f"{address}: {' '.join(error.messages)}") from None
        except Conflict as error:
            raise CommandError(str(error)) from None
        earlier = f", in place of {person.email}. Both will be told" if person.email else ""
        self.stdout.write(f"{person} now has the address {address}{earlier}.")
