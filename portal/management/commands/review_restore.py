import json
import time
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from accounts.models import Restore, User
from clusters import routines
from clusters.access import restored
from clusters.models import Cluster, Routine
from core.errors import Conflict
from portal.logs import one_line
from portal.review import deciding, gate
from portal.review.deciding import Review
from portal.review.items import Choice, Item

NAMES = 'ids, kinds or "all"; the most exact counts'


class Command(BaseCommand):
    help = "Compares each cluster with a restored backup, lists what waits for review, and finishes the review."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--finish", action="store_true", help="end the review; what is not named goes as suggested")
        parser.add_argument("--accept", nargs="+", action="extend", default=[], metavar="ITEM", help=NAMES)
        parser.add_argument("--refuse", nargs="+", action="extend", default=[], metavar="ITEM", help=NAMES)
        parser.add_argument("--by", metavar="EMAIL", help="the administrator in whose name it is decided")
        parser.add_argument("--link", metavar="EMAIL", help="print a link with which this administrator can review")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *args: Any, accept: list[str], refuse: list[str], **options: Any) -> None:
        if options["link"]:
            return self._print_link(_administrator(options["link"]), as_json=options["json"])
        if (accept or refuse) and not options["finish"]:
            raise CommandError("A review is decided all at once. Add --finish.")
        if both := sorted(set(accept) & set(refuse)):
            raise CommandError(f"{both[0]} is both accepted and refused.")
        actor = _administrator(options["by"]) if options["by"] else None
        _compare()
        if not options["finish"]:
            return self._print_review(Review.current(), as_json=options["json"])
        choices = dict.fromkeys(accept, Choice.ACCEPT) | dict.fromkeys(refuse, Choice.REFUSE)
        try:
            decided = deciding.finish(actor, choices)
        except Conflict as conflict:
            raise CommandError(str(conflict)) from None
        return self._print_decided(decided, as_json=options["json"])

    def _print_link(self, person: User, *, as_json: bool) -> None:
        if not (restore := Restore.waiting()):
            raise CommandError("No link is needed: administrators can sign in as usual.")
        link = gate.link_for(person, restore)
        words = f"This link signs {person} in for the review, once, within three days:\n{link}"
        self.stdout.write(json.dumps({"link": link}) if as_json else words)

    def _print_review(self, review: Review, *, as_json: bool) -> None:
        if as_json:
            items = [_described(item) for item in review.items]
            values = {"waiting": review.is_waiting, "agrees": review.agrees, "clusters": _clusters(), "items": items}
            self.stdout.write(json.dumps(values, indent=2))
            return
        self._print_clusters()
        for kind, members in review.by_kind:
            self.stdout.write(f"\n{kind.title} ({kind.name})\n{kind.explanation}")
            for choice, words in [(Choice.ACCEPT, kind.accepting), (Choice.REFUSE, kind.refusing)]:
                self.stdout.write(f"  --{choice}: {words}{' (suggested)' if choice is kind.suggested else ''}")
            for item in members:
                self.stdout.write(f"    {_line(item)}")
        if not review.is_waiting:
            self.stdout.write("Nothing is waiting for review.")
        elif review.agrees:
            self.stdout.write("\nEvery cluster agrees with the backup. To go on as suggested, add --finish.")
        else:
            self.stdout.write("\nTo go on, add --finish, with --accept or --refuse for whatever has no suggestion.")

    def _print_decided(self, decided: list[tuple[Item, Choice]], *, as_json: bool) -> None:
        if as_json:
            items = [_described(item) | {"choice": choice} for item, choice in decided]
            values = {"waiting": deciding.is_waiting(), "clusters": _clusters(), "items": items}
            self.stdout.write(json.dumps(values, indent=2))
            return
        for item, choice in decided:
            self.stdout.write(f"{'Accepted' if choice is Choice.ACCEPT else 'Refused '}  {_line(item)}")
        self.stdout.write("The review is finished.")
        self._print_clusters()

    def _print_clusters(self) -> None:
        for cluster in _clusters():
            words = (
                "compared" if cluster["compared"] else f"on hold, and not compared: {one_line(str(cluster['error']))}"
            )
            self.stdout.write(f"{cluster['slug']}: {words}")


def _compare() -> None:
    """By the routine's lease, so that it makes no difference whether the portal is running."""
    restored.compare_again()
    for cluster in Cluster.objects.awaiting_review():
        uncompared = Cluster.objects.awaiting_review().filter(pk=cluster.pk, compared_at=None)
        while uncompared.exists() and not deciding.error_of(cluster):
            routines.run_if_due(cluster.pk, Routine.ACCESS)
            time.sleep(0.2)


def _clusters() -> list[dict[str, object]]:
    return [
        {"slug": cluster.slug, "compared": bool(cluster.compared_at), "error": deciding.error_of(cluster)}
        for cluster in Cluster.objects.awaiting_review()
    ]


def _administrator(email: str) -> User:
    if person := User.objects.staff().filter(email__iexact=email).first():
        return person
    raise CommandError(f"{email} is not an administrator in the backup. Make them one with: cluster-portal add_admin")


def _described(item: Item) -> dict[str, object]:
    person = item.person.username if item.person else None
    kind = item.kind
    return {"id": item.id, "kind": kind.name, "person": person, "detail": item.detail, "suggested": kind.suggested}


def _line(item: Item) -> str:
    """A job's or a token's name is its owner's text, and must not drive the terminal."""
    return "  ".join(map(one_line, filter(None, [item.id, item.person.username if item.person else "", item.detail])))
