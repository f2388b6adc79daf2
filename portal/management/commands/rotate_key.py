from argparse import ArgumentParser
from typing import Any

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from clusters.models import Cluster
from clusters.setup import rotation
from clusters.setup.instructions import CA_FILE
from clusters.shell import ClusterError
from portal.logs import without_secrets
from portal.ops.rotation import encrypt_again, rotate_encryption_key
from portal.process.supervisor import owning_data


class Command(BaseCommand):
    help = "Replaces the encryption key, or a cluster's CA or operator key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        kinds = parser.add_subparsers(dest="kind", required=True)
        kinds.add_parser("encryption", help="the key of the secrets in the database")
        for kind in ("ca", "operator"):
            sub = kinds.add_parser(kind, help="prints the next key; run it again with --finish once that is trusted")
            sub.add_argument("cluster", help="its short name")
            sub.add_argument("--finish", action="store_true")

    def handle(self, *args: Any, kind: str, **options: Any) -> None:
        try:
            if kind == "encryption":
                self._encryption()
            else:
                self._ssh(kind, options["cluster"], finish=options["finish"])
        except InvalidToken:
            raise CommandError("Some secret is under none of the present keys. Nothing was changed.") from None
        except ClusterError as error:
            advice = "The old key stays in use. To see the line that the cluster needs, run this without --finish."
            raise CommandError(f"{error}\n{advice}") from None
        except DatabaseError as error:
            cause = without_secrets(str(error))
            raise CommandError(f"The database failed: {cause}\nTo find out why, run: cluster-portal doctor") from None

    def _encryption(self) -> None:
        if not settings.PORTAL_KEYS_ARE_GIVEN["encryption.key"]:
            with owning_data():
                self.stdout.write(f"{rotate_encryption_key()} secrets are under a new key. Make a new backup.")
        elif "," in settings.PORTAL_ENCRYPTION_KEY:
            self.stdout.write(f"{encrypt_again()} secrets are under the first key. You may now drop the others.")
        else:
            raise CommandError("First set PORTAL_ENCRYPTION_KEY to NEW,OLD for every process, and restart them.")

    def _ssh(self, kind: str, slug: str, *, finish: bool) -> None:
        if not (cluster := Cluster.objects.connected().filter(slug=slug).first()):
            known = ", ".join(Cluster.objects.connected().values_list("slug", flat=True)) or "none"
            raise CommandError(f"No cluster has the short name {slug}. Connected: {known}.")
        file = CA_FILE if kind == "ca" else f"~{cluster.operator}/.ssh/authorized_keys"
        if kind == "operator" and cluster.jump_host:
            file += f" and ~{cluster.jump_user or cluster.operator}/.ssh/authorized_keys on {cluster.jump_host}"
        if not finish:
            self.stdout.write(f"Add this line to {file}, and run this again with --finish:")
            self.stdout.write(f"{rotation.begin(cluster, kind)} cluster-portal-{kind}")
        elif getattr(cluster, f"encrypted_next_{kind}_key"):
            old = rotation.finish(cluster, kind)
            self.stdout.write(f"The new key is in use. Take this one out of {file}:\n{old}")
        else:
            raise CommandError("There is no next key. Run this without --finish first.")
