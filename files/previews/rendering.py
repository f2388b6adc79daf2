"""Runs the renderer. A few kilobytes of Markdown or HTML can cost a parser minutes and gigabytes, and only a process
of its own can be stopped."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.roster import tables as rosters
from files.paths import RemotePath
from files.previews import renderer
from files.previews.document import PICTURES

PATIENCE_SECONDS = 30
ROOT = Path(__file__).parents[2]


def render_markdown(place: RemotePath, data: bytes) -> dict[str, Any]:
    try:
        return _render("markdown", place, rosters.decode(data).encode())
    except rosters.Unreadable:
        raise ValidationError(_("This is not a text file, or not one in UTF-8. Download it to open it.")) from None


def render_notebook(place: RemotePath, data: bytes) -> dict[str, Any]:
    return _render("notebook", place, data)


def _render(kind: str, place: RemotePath, data: bytes) -> dict[str, Any]:
    argv = [sys.executable, "-m", renderer.__name__, kind]
    request = json.dumps(_addresses_in(place.parent)).encode() + b"\n" + data
    too_much = ValidationError(_("This file takes too much time or memory to preview. Download it to open it."))
    try:
        done = subprocess.run(argv, input=request, capture_output=True, cwd=ROOT, timeout=PATIENCE_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise too_much from None
    if done.returncode == renderer.MALFORMED:
        raise ValidationError(_("This is not a notebook in the format that Jupyter saves today, or it is damaged."))
    if done.returncode < 0 or done.returncode == renderer.TOO_MUCH:
        raise too_much
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace"))
    return dict(json.loads(done.stdout))


def _addresses_in(folder: RemotePath) -> dict[str, object]:
    """Each lacks only a path from that folder."""
    query = f"{folder.query[1:]}%2F"
    pictures = dict.fromkeys(PICTURES, f"{reverse('files-download')}?shown&{query}")
    return {"page": f"{reverse('files')}?{query}", "pictures": pictures}
