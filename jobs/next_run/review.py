"""What the person must confirm before a script is submitted.

It is a marked block of comments, so it stays with the script in a draft, a template or a download.
"""

import re
from dataclasses import dataclass, field

from clusters.schedulers.scripts import insert_lines, splice
from jobs.composer import markers

NAME = "to-confirm"
FOUND, DOUBT = "# + ", "# ? "
MAX_NOTE = 2000


@dataclass
class Review:
    found: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.found or self.doubts)


def of(script: str) -> Review:
    lines = [line for marked in _blocks(script) for line in marked.body.split("\n")]
    return Review(*([line.removeprefix(sign) for line in lines if line.startswith(sign)] for sign in (FOUND, DOUBT)))


def add(script: str, review: Review) -> str:
    if not review:
        return script
    earlier, script = of(script), confirm(script)
    notes = {FOUND: earlier.found + review.found, DOUBT: earlier.doubts + review.doubts}
    body = "".join(f"{sign}{_one_line(note)}\n" for sign, texts in notes.items() for note in texts)
    return insert_lines(script, len(script), f"\n{markers.wrap(NAME, {}, body)}")


def confirm(script: str) -> str:
    for marked in reversed(_blocks(script)):
        script = splice(script, marked.start - script[: marked.start].endswith("\n\n"), marked.end)
    return script


def _blocks(script: str) -> list[markers.Marked]:
    return [marked for marked in markers.find(script) if marked.name == NAME]


def _one_line(note: str) -> str:
    """A line break in a recorded command would end the comment, and start a command."""
    note = re.sub(r"[\r\n]", "↵", note)
    return note if len(note) <= MAX_NOTE else f"{note[:MAX_NOTE]}…"
