"""The marked blocks that the composer generates inside a script.

The first line holds the block's settings, so that the form can be filled from the script alone. The
last holds a checksum of what lies between: a block that someone has edited is never written over.
"""

import json
import re
import zlib
from dataclasses import dataclass
from typing import Any

MARKER = re.compile(r"^# (>>>|<<<) cluster-portal ([\w-]+)(?: (.*))?(?:\n|\Z)", re.MULTILINE | re.ASCII)
MAX_BLOCKS = 200
LONGEST_UNFOLDED = 6


@dataclass(frozen=True)
class Marked:
    name: str
    settings: dict[str, Any]
    body: str
    start: int
    end: int
    is_edited: bool


def find(script: str) -> list[Marked]:
    """A block that has lost one of its two marks is ordinary text."""
    blocks: list[Marked] = []
    opening = None
    for marker in MARKER.finditer(script):
        if marker[1] == ">>>":
            opening = marker
        elif opening and opening[2] == marker[2] and len(blocks) < MAX_BLOCKS:
            body, settings = script[opening.end() : marker.start()], opening[3] or ""
            is_edited = marker[3] != _checksum(settings, body)
            blocks.append(Marked(marker[2], _settings(settings), body, opening.start(), marker.end(), is_edited))
            opening = None
    return blocks


def folded(script: str) -> str:
    """For reading only. Each long block that is as the composer wrote it becomes its first line."""
    for block in reversed(find(script)):
        if not block.is_edited and block.body.count("\n") > LONGEST_UNFOLDED:
            opening = script[block.start : block.end].partition("\n")[0]
            script = f"{script[: block.start]}{opening} …\n{script[block.end :]}"
    return script


def wrap(name: str, settings: dict[str, Any], body: str) -> str:
    # JSON escapes line breaks, so the settings cannot leave their comment.
    written, body = json.dumps(settings, ensure_ascii=False) if settings else "", body.rstrip("\n") + "\n"
    opening = f"# >>> cluster-portal {name} {written}".rstrip(" ")
    return f"{opening}\n{body}# <<< cluster-portal {name} {_checksum(written, body)}\n"


def remove(script: str, marked: Marked) -> str:
    """The blank line above it goes too."""
    before = script[: marked.start]
    if before.endswith("\n\n"):
        before = before[:-1]
    return before + script[marked.end :]


def _checksum(settings: str, body: str) -> str:
    return f"{zlib.crc32((settings + body).encode()):08x}"


def _settings(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text, parse_constant=str, parse_float=str)
    except (ValueError, RecursionError):
        return {}
    items = settings.items() if isinstance(settings, dict) else ()
    return {name: value for name, value in items if isinstance(value, str | int)}
