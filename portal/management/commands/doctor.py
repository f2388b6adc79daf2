from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from clusters.setup.diagnosis import Level
from portal.logs import one_line
from portal.ops import doctor


class Command(BaseCommand):
    help = "Tests every link, and says how to mend what fails. It changes nothing on a cluster."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--mail", default="", metavar="ADDRESS", help="also send a test mail")
        parser.add_argument("--login", default="", help="whose login to try (default: the first that is ready)")

    def handle(self, *args: Any, mail: str, login: str, **options: Any) -> None:
        failures = 0
        for finding in doctor.findings(mail, login):
            failures += finding.level is Level.FAILED
            self.stdout.write(f"{finding.level.value:<8}{finding.link}: {one_line(finding.words)}")
            if finding.remedy:
                self.stdout.write(f"{'':<8}-> {finding.remedy}")
        if failures:
            raise CommandError(f"{failures} of the checks failed.")
