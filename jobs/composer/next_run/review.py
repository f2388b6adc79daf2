"""What the person must confirm before a script is submitted.

It is a marked block of comments, so it stays with the script in a draft, a template or a download.
"""

import re
from dataclasses import dataclass, field

from clusters.schedulers.scripts import insert_lines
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


def note(message: str, **literals: object) -> str:
    """What was typed or recorded goes between backticks, and the page shows it as code."""
    return message % {name: f"`{literal}`" for name, literal in literals.items()}


def parts(text: str) -> tuple[str, str, str]:
    """What comes before the literal, the literal, and the rest."""
    before, _, rest = text.partition("`")
    literal, _, after = rest.rpartition("`")
    return (before, literal, after) if literal else (text, "", "")


def of(script: str) -> Review:
    lines = [line for marked in _blocks(script) for line in marked.body.split("\n")]
    return Review(*([line.removeprefix(sign) for line in lines if line.startswith(sign)] for sign in (FOUND, DOUBT)))


def add(script: str, review: Review) -> str:
    if not review:
        return script
    earlier, script = of(script), confirm(script)
    notes = {FOUND: earlier.found + review.found, DOUBT: earlier.doubts + review.doubts}
    body = "".join(f"{sign}{_one_line(text)}\n" for sign, texts in notes.items() for text in texts)
    return insert_lines(script, len(script), f"\n{markers.wrap(NAME, {}, body)}")


def confirm(script: str) -> str:
    for marked in reversed(_blocks(script)):
        script = markers.remove(script, marked)
    return script


def _blocks(script: str) -> list[markers.Marked]:
    return [marked for marked in markers.find(script) if marked.name == NAME]


def _one_line(text: str) -> str:
    """A line break in a recorded command would end the comment, and start a command."""
    text = re.sub(r"[\r\n]", "↵", text)
    return text if len(text) <= MAX_NOTE else f"{text[:MAX_NOTE]}…"
