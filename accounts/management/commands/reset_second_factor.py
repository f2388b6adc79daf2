from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from accounts.auth import second_factor
from accounts.models import User


class Command(BaseCommand):
    help = "Removes someone's second factor, for when no other administrator can."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        person = User.objects.filter(username__iexact=username).first()
        if person is None:
            raise CommandError(f"Nobody has the username {username}.")
        second_factor.remove(person, None)
        self.stdout.write(f"{person} can now sign in without a code.")
