import json
import sys
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand

from clusters.schedulers import DIALECTS, USUAL, dialects_in
from clusters.schedulers.scripts import Flavour
from jobs.composer.checks.messages import describe
from jobs.submission import script_text

Rows = list[dict[str, Any]]
UNSHOWN = ("lines", "first_line")


class Command(BaseCommand):
    help = "Reads a job script as the scheduler would, with no database or cluster. Exits 1 if it has errors."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--json", action="store_true", dest="as_json", help="print the reading as JSON")
        parser.add_argument("--scheduler", choices=DIALECTS, help="default: the one whose directives it has")
        parser.add_argument("--scheduler-version", default="", metavar="VERSION", help="such as 23.11 (default: any)")
        parser.add_argument(
            "--site-option",
            action="append",
            default=[],
            metavar="NAME[=]",
            help="an option that the site's plug-ins add",
        )

    def handle(self, *args: Any, file: Path, as_json: bool, **options: Any) -> None:
        flavour = Flavour(options["scheduler_version"], options["site_option"])
        scheduler, components, problems = _read(file, options["scheduler"], flavour)
        if as_json:
            self.stdout.write(
                json.dumps({"scheduler": scheduler, "components": components, "problems": problems}, indent=2)
            )
        else:
            for number, component in enumerate(components, 1):
                self.stdout.write(f"Component {number}" if len(components) > 1 else "Job")
                for name, value in component.items():
                    if name != "options" and value is not None and value is not False:
                        self.stdout.write(f"  {name}: {value}")
            for problem in problems:
                self.stdout.write("{}:{line}: {severity}: {message}".format(file, **problem))
        if any(problem["severity"] == "error" for problem in problems):
            sys.exit(1)


def _read(file: Path, scheduler: str | None, flavour: Flavour) -> tuple[str, Rows, Rows]:
    try:
        with file.open("rb") as stream:
            text = script_text.decode(stream.read(script_text.MAX_BYTES + 1))
        script = script_text.tidy(text)
    except (OSError, ValidationError) as error:
        message = error.messages[0] if isinstance(error, ValidationError) else error.strerror
        return scheduler or USUAL, [], [{"line": 1, "severity": "error", "code": "unreadable", "message": message}]
    scheduler = scheduler or next((dialect.name for dialect in dialects_in(script)), USUAL)
    reading = DIALECTS[scheduler].read(script, flavour)
    if script != text:
        reading.problems.warn(1, "converted")
    return (
        scheduler,
        [{name: value for name, value in asdict(part).items() if name not in UNSHOWN} for part in reading.components],
        [
            {"line": problem.line, "severity": problem.severity, "code": problem.code, "message": describe(problem)[0]}
            for problem in sorted(reading.problems, key=lambda problem: problem.line)
        ],
    )
