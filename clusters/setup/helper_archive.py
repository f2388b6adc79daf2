"""Packs clusters/helper into the one file that a site installs. `unzip` shows what is in it."""

import io
import zipfile
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "helper"


def helper_archive() -> bytes:
    """The same bytes for the same source, so that a site's automation sees when it has changed."""
    files = {f"helper/{path.name}": path.read_text() for path in sorted(SOURCE.glob("*.py"))}
    stream = io.BytesIO()
    stream.write(b"#!/usr/bin/python3 -I\n")
    with zipfile.ZipFile(stream, "w") as archive:
        for name, text in (files | {"__main__.py": "from helper.main import main\n\nmain()\n"}).items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return stream.getvalue()
