import json
from argparse import ArgumentParser
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.management import BaseCommand, CommandError, call_command
from django.utils import timezone

from accounts.approvals import first_project
from accounts.models import Project, Site, User
from accounts.roster import MAX_BYTES, Problem, Roster, enrolment, read_roster
from core.errors import Conflict


class Command(BaseCommand):
    help = "Invites a class. Safe to repeat. If any row has an error, nobody is invited."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="CSV, xlsx, or a list of addresses")
        parser.add_argument("--supervisor", required=True, metavar="EMAIL", help="a listed professor's address")
        parser.add_argument("--name", help="the class's name (default: the file's)")
        parser.add_argument("--ends-on", type=date.fromisoformat, metavar="YYYY-MM-DD", help="the accounts' last day")
        parser.add_argument("--project", metavar="SLUG", help="the supervisor's project that they join (default: none)")
        parser.add_argument("--dry-run", action="store_true", help="show what would happen, and send nothing")
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(self, *args: Any, file: Path, dry_run: bool, as_json: bool, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        roster, ends_on = _read(file), options["ends_on"] or Site.current().usual_end
        professors = User.objects.supervisors() & User.objects.addressable()
        supervisor = professors.filter(email__iexact=options["supervisor"].strip()).first()
        if supervisor is None:
            roster.problems.append(Problem(None, f"No listed professor has the address {options['supervisor']}."))
        if ends_on and ends_on < timezone.localdate():
            roster.problems.append(Problem(None, f"The last day, {ends_on}, has passed."))
        project = Project.objects.known_as(options["project"]).first() if options["project"] else None
        if supervisor and options["project"] and project not in first_project.choices(supervisor):
            roster.problems.append(
                Problem(None, f"The supervisor has no project {options['project']} with an account.")
            )
        steps, is_sent = enrolment.plan(roster.people), False
        if supervisor and not (dry_run or roster.errors):
            name = (options["name"] or file.stem)[:150]
            try:
                steps, is_sent = enrolment.enrol(supervisor, supervisor, name, roster.people, ends_on, project)[1], True
            except (PermissionDenied, Conflict) as cause:
                roster.problems.append(Problem(None, str(cause)))
        if as_json:
            people = [{"name": s.person.name, "email": s.person.email, "outcome": s.outcome} for s in steps]
            report = {"people": people, "problems": list(map(asdict, roster.problems)), "sent": is_sent}
            self.stdout.write(json.dumps(report, indent=2))
        else:
            self._describe(file, roster, steps, is_sent=is_sent)
        if roster.errors:
            raise CommandError("Nobody was invited.")

    def _describe(self, file: Path, roster: Roster, steps: list[enrolment.Step], *, is_sent: bool) -> None:
        for step in steps:
            words = "Invited; the mail is queued" if is_sent and step.outcome == "invite" else step.words
            self.stdout.write(f"{step.person.name} <{step.person.email}>: {words}".strip())
        for problem in roster.problems:
            place = f"{file}, row {problem.row}" if problem.row else file
            self.stdout.write(f"{place}: {problem.severity}: {problem.message}")


def _read(file: Path) -> Roster:
    try:
        with file.open("rb") as stream:
            return read_roster(stream.read(MAX_BYTES + 1))
    except OSError as error:
        return Roster(problems=[Problem(None, f"It cannot be read: {error.strerror}.")])
