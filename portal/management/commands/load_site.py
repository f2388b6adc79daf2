import logging
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command
from django.db import DatabaseError, transaction

from clusters.connections import unconfirmed_host_key
from clusters.models import Cluster
from clusters.setup import instructions
from clusters.shell import ClusterError
from core import background
from portal.logs import one_line
from portal.site_file import Load, SiteFileError, load_site, reading
from portal.site_file.site import with_logo_read


class Command(BaseCommand):
    help = "Adds or updates the texts, approvers, clusters and projects in a site file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a TOML file; see examples/site.toml")
        parser.add_argument("--overrule", action="store_true", help="also undo what was changed in the portal since")
        parser.add_argument("--dry-run", action="store_true", help="print what would change, and change nothing")

    def handle(self, *args: Any, file: Path, overrule: bool, dry_run: bool, **options: Any) -> None:
        load = Load(overrule=overrule)
        # The portal need not be running: it finds the work when it starts.
        level = background.logger.level
        background.logger.setLevel(logging.ERROR)
        try:
            text = reading.decode(file.read_bytes())
            document = reading.parse(text)
            call_command("migrate", verbosity=0)
            with transaction.atomic():
                clusters = load_site(with_logo_read(document, file.parent), load)
                transaction.set_rollback(dry_run)
        except reading.Unreadable as error:
            raise _refusal(file, error.mistake.line, error) from None
        except SiteFileError as error:
            raise _refusal(file, error.line_in(text), error) from None
        except (OSError, DatabaseError) as error:
            raise _refusal(file, None, error) from None
        finally:
            background.logger.setLevel(level)
        if dry_run:
            self.stdout.write(f"# A dry run of {one_line(str(file))}. Nothing was changed.")
            self._show_changes(load, "Would change", "Would keep")
            return
        self.stdout.write(f"# Loaded {one_line(str(file))}.")
        self._show_changes(load, "Changed", "Kept")
        for cluster in clusters:
            if cluster.is_retired:
                continue
            if not cluster.host_keys or (cluster.jump_host and not cluster.jump_host_keys):
                self._show_host_key(cluster)
            self.stdout.write(f"\n# Run on {cluster.host}, as root. Then, here: cluster-portal doctor")
            if cluster.helper:
                self.stdout.write("# To get the helper: cluster-portal write_helper cluster-portal-helper")
            for step in instructions.steps(cluster):
                self.stdout.write(f"\n# {step.words}\n{step.lines}")

    def _show_changes(self, load: Load, changed: str, kept: str) -> None:
        """As comments, since the rest of the output is for pasting into a shell."""
        lines = [f"{changed} {line}" for line in load.changed] + [f"{kept} {line}" for line in load.kept]
        for line in lines or ["The portal already agrees with it."]:
            self.stdout.write(f"# {one_line(line)}")
        if load.kept:
            self.stdout.write("# What is kept was changed in the portal. Correct the file to match, or undo the change")
            self.stdout.write("# in the portal. With --overrule the file wins, except for a person's address,")
            self.stdout.write("# a project's short name, and that a project is archived.")

    def _show_host_key(self, cluster: Cluster) -> None:
        try:
            offer = unconfirmed_host_key(cluster)
        except ClusterError as error:
            self.stdout.write(f"\n# No host key is pinned, and none could be read: {one_line(str(error))}")
            return
        if offer:
            self.stdout.write(
                f"\n# Nothing connects to {offer.host} until its key is pinned. If `ssh-keygen -lf {offer.file}`\n"
                "# there prints this fingerprint, add the line to the cluster in the site file, and load that again:\n"
                f'#   {"jump_" if offer.is_jump else ""}host_keys = ["{offer.fingerprint}"]'
            )


def _refusal(file: Path, line: int | None, error: Exception) -> CommandError:
    place = f"{file}, line {line}" if line else file
    return CommandError(f"{place}: {error}\nNothing was changed.")
