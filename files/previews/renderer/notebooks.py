"""The cells of a notebook in format 4, with their outputs. One of another shape raises whatever Python does."""

import re
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from itertools import groupby
from typing import Any

from files.previews.renderer import text
from files.previews.renderer.markup import Block, Markup

Json = dict[str, Any]
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
TAG = re.compile(r"<(?!img [^>]*src=)[^>]*>")


def blocks_of(notebook: Json, markup: Markup) -> Iterator[Block]:
    metadata = notebook.get("metadata", {})
    language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get("language")
    for cell in notebook["cells"]:
        source = _joined(cell.get("source", ""))
        if cell["cell_type"] == "markdown":
            attached = {f"attachment:{name}": _picture(data) for name, data in (cell.get("attachments") or {}).items()}
            yield Block("markdown", markup.from_markdown(source, attached))
        elif cell["cell_type"] == "code":
            count = cell.get("execution_count")
            yield Block("code", text.code(source, language or "python"), f"[{count if type(count) is int else ' '}]")
            yield from _outputs(cell.get("outputs", []), markup)
        else:
            yield Block("output", text.output(source))


def _outputs(outputs: list[Json], markup: Markup) -> Iterator[Block]:
    """A progress bar is saved as many pieces of one stream."""
    for (kind, stream), alike in groupby(outputs, lambda output: (output["output_type"], output.get("name"))):
        if kind == "stream":
            whole = "".join(_joined(output["text"]) for output in alike)
            yield Block("stderr" if stream == "stderr" else "output", text.output(whole))
        elif kind == "error":
            yield from (Block("error", text.output(_traceback(output))) for output in alike)
        else:
            yield from (_display(output["data"], markup) for output in alike if output.get("data"))


def _display(data: Json, markup: Markup) -> Block:
    """The richest of its forms that shows anything without a script."""
    plain = _joined(data.get("text/plain", ""))
    if picture := _picture(data):
        return Block("picture", f'<img src="{escape(picture)}" alt="{escape(plain[:200])}">')
    html = markup.cleaned(_joined(data.get("text/html", "")))
    if TAG.sub("", html).strip():
        return Block("html", html)
    if "text/markdown" in data:
        return Block("html", markup.from_markdown(_joined(data["text/markdown"])))
    return Block("output", text.output(plain)) if plain else Block("interactive")


def _picture(data: Json) -> str:
    for kind in PICTURE_TYPES:
        if content := _joined(data.get(kind, "")):
            encoded = b64encode(content.encode()).decode() if kind.endswith("xml") else "".join(content.split())
            return f"data:{kind};base64,{encoded}"
    return ""


def _traceback(error: Json) -> str:
    return _joined("\n".join(error.get("traceback", [])) or f"{error.get('ename')}: {error.get('evalue')}")


def _joined(lines: str | list[str]) -> str:
    """JSON can hold half a character."""
    return (lines if isinstance(lines, str) else "".join(lines)).encode(errors="replace").decode()
