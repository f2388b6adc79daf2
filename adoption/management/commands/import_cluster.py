import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, call_command

from accounts.roster import MAX_BYTES
from adoption.importing import applying, drafts, survey, undoing
from adoption.importing.corrections import Corrections, PersonAction
from adoption.importing.people import Fate
from adoption.importing.plan import Plan, last_corrections, propose
from adoption.importing.table import read_table
from clusters.models import Cluster
from core.errors import Conflict


class Command(BaseCommand):
    help = "Imports a cluster's users and accounts, and changes nothing on it. With any error, nothing is imported."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="CLUSTER", help="its short name")
        parser.add_argument("--table", type=Path, metavar="FILE", help="logins with names, addresses and supervisors")
        for flag, words in {"leave-out": "not to import", "let-in": "to import although they were left out"}.items():
            parser.add_argument(f"--{flag}", type=_names, default=[], metavar="A,B", help=f"logins {words}")
        parser.add_argument("--no-project", type=_names, default=[], metavar="A,B", help="not to make projects of")
        parser.add_argument("--keep-uids", action="store_true", help="of a name's two uids, go by the login node's")
        parser.add_argument("--undo", action="store_true", help="take back the last import")
        parser.add_argument("--dry-run", action="store_true", help="show what would happen, and change nothing")
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(self, *args: Any, slug: str, undo: bool, as_json: bool, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        try:
            if not (cluster := Cluster.objects.connected().filter(slug=slug).first()):
                raise Conflict(f"No connected cluster has the short name {slug}.")
            report, lines = _undo(cluster, **options) if undo else _import(cluster, **options)
        except ValidationError as error:
            report, lines = {"applied": False, "problems": _problems("error", error.messages)}, []
        except (Conflict, survey.Unsurveyed) as error:
            report, lines = {"applied": False, "problems": _problems("error", [str(error)])}, []
        lines += [f"{problem['severity']}: {problem['message']}" for problem in report["problems"]]
        self.stdout.write(json.dumps(report, indent=2) if as_json else "\n".join(lines))
        if any(problem["severity"] == "error" for problem in report["problems"]):
            raise CommandError("Nothing was changed.")


Report = tuple[dict[str, Any], list[str]]
"""As data, and as lines to read."""


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _problems(severity: str, messages: list[str]) -> list[dict[str, str]]:
    return [{"severity": severity, "message": message} for message in messages]


def _import(cluster: Cluster, *, table: Path | None, dry_run: bool, **options: Any) -> Report:
    if words := drafts.obstacle(cluster):
        raise Conflict(words)
    corrections = last_corrections(cluster)
    corrections.table = read_table(_contents(table)) if table else []
    found = survey.read(cluster)
    _choose(corrections, propose(cluster, found, corrections), options)
    plan = propose(cluster, found, corrections, trusts_table=True)
    is_applied = plan.has_work and not (dry_run or plan.errors)
    if not (dry_run or plan.errors):
        plan = applying.apply_from_shell(cluster, found, corrections)
    warnings = plan.notes + [f"{person.login}: {words}" for person in plan.people for words in person.warnings]
    problems = _problems("warning", warnings) + _problems("error", plan.errors)
    return plan.as_data() | {"applied": is_applied, "problems": problems}, _describe(plan, is_applied=is_applied)


def _contents(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValidationError(f"{file} cannot be read: {error.strerror}.") from None


def _choose(corrections: Corrections, plan: Plan, options: dict[str, Any]) -> None:
    """A mistyped name would import what was meant to stay out."""
    leave_out, let_in, no_project = options["leave_out"], options["let_in"], options["no_project"]
    unknown = {*leave_out, *let_in} - {person.login for person in plan.people}
    if unknown := unknown | set(no_project) - {proposal.source for proposal in plan.projects}:
        raise ValidationError(f"The cluster has nothing to import by these names: {', '.join(sorted(unknown))}.")
    corrections.left_out = dict.fromkeys(let_in, False) | dict.fromkeys(leave_out, True)
    corrections.projects_left_out |= {one.key: True for one in plan.projects if one.source in no_project}
    if options["keep_uids"] and plan.people:
        corrections.correct_people([person.login for person in plan.people], PersonAction.KEEP_UID, "")


def _describe(plan: Plan, *, is_applied: bool) -> list[str]:
    lines = []
    for one in plan.people:
        if one.fate != Fate.KNOWN or one.projects or one.edits or one.changes_vouch:
            address = f"<{one.address}> ({one.source.value})" if one.address else "no address"
            facts = [str(one.fate.label), one.name, address, one.supervisor and f"supervisor {one.supervisor}"]
            lines.append(f"{one.login}: {', '.join(filter(None, [*facts, *one.projects]))}")
    lines += [f"New project {one.slug}, from the {one.kind} {one.source}" for one in plan.projects if one.is_new]
    summary = (
        "{new} new people, {linked} logins for existing people, {updated} people updated, "
        "{projects} projects and {memberships} memberships."
    ).format(**plan.counts)
    if is_applied:
        return [*lines, f"Imported: {summary} Nobody has been told."]
    return [*lines, f"Would import: {summary}" if plan.has_work else "There is nothing to import."]


def _undo(cluster: Cluster, *, dry_run: bool, **options: Any) -> Report:
    if any(options[name] for name in ("table", "leave_out", "let_in", "no_project")):
        raise Conflict("--undo takes back the whole of the last import, so it goes with no table and no names.")
    if not (applied := undoing.last_import(cluster)):
        raise Conflict(f"{cluster.slug} has no import to undo.")
    undo = undoing.preview(applied) if dry_run else undoing.undo_import(cluster, None, applied.pk)
    kept = {"logins": [one.name for one in undo.kept_logins], "projects": [one.slug for one in undo.kept_projects]}
    summary = "{people} people, {logins} logins, {projects} projects and {memberships} memberships."
    lines = [f"{'Would remove' if dry_run else 'Removed'}: {summary.format(**undo.counts)}"]
    lines += [f"These {kind} stay: {', '.join(names)}" for kind, names in kept.items() if names]
    return {"removed": undo.counts, "kept": kept, "applied": not dry_run, "problems": []}, lines
