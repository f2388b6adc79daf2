import tomllib
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command

from clusters.models import Identity
from portal.site_file import SiteFileError, load_site


class Command(BaseCommand):
    help = "Adds or updates the texts, approvers, clusters and projects in a site file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a TOML file; see examples/site.toml")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            call_command("migrate", verbosity=0)
            clusters = load_site(document)
        except UnicodeDecodeError:
            raise CommandError(f"{file}: this is not UTF-8 text. Save it as UTF-8. Nothing was changed.") from None
        except (OSError, tomllib.TOMLDecodeError, SiteFileError) as error:
            raise CommandError(f"{file}: {error}\nNothing was changed.") from None
        self.stdout.write(f"Loaded {file}.")
        for cluster in clusters:
            self.stdout.write(f"\nOn {cluster.host}, add to ~{cluster.operator}/.ssh/authorized_keys:")
            self.stdout.write(f"  {cluster.operator_public_key} cluster-portal-operator")
            if cluster.identity == Identity.CERTIFICATE:
                self.stdout.write("and save as the file that sshd's TrustedUserCAKeys names:")
                self.stdout.write(f"  {cluster.ca_public_key} cluster-portal-ca")
