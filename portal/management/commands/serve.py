import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command
from django.db import connection

from portal.process.supervisor import address, foreground
from portal.review import holding

MIGRATION_LOCK = 0x706F7274616C  # Any number that no other program uses in this database.


class Command(BaseCommand):
    help = "Migrates the database, then runs the gateway, the web server, a worker and beat until it is stopped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
        parser.add_argument("--port", type=int, default=8000, help="the port to listen on (default: 8000)")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        url = os.environ["PORTAL_URL"] = (
            settings.PORTAL_URL if settings.PORTAL_URL_IS_GIVEN else f"http://{address(host, port)}"
        )
        with foreground(host, port) as supervisor:
            _migrate()
            with supervisor.running():
                self.stdout.write(f"Cluster Portal is ready at {url}")
                self.stdout.flush()
                supervisor.keeper.keep()


def _migrate() -> None:
    """Machines that share a database may start together, and then take turns. Closing releases the lock."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    call_command("migrate", verbosity=0)
    holding.before_serving()
    connection.close()
