"""Changes one field of a Component."""

import re
from collections.abc import Callable
from typing import Any

from clusters.schedulers.lines import without_lines
from clusters.schedulers.pbs import units
from clusters.schedulers.pbs.script import chunks, fields
from clusters.schedulers.pbs.script.chunks import Chunk
from clusters.schedulers.pbs.script.header import ITEMS, Header
from clusters.schedulers.pbs.script.names import TITLE
from clusters.schedulers.pbs.script.patching import put, with_name
from clusters.schedulers.pbs.script.reading import other_resources
from clusters.schedulers.pbs.script.torque import with_select
from clusters.schedulers.pbs.script.words import MAGIC, header_lines
from clusters.schedulers.scripts import MAX_REMOVED, Flavour

# Also the options that say the same in another way, and would contradict the new value.
SUPERSEDED = {"array": ("-t", fields.THROTTLE)}


def set_field(script: str, index: int, name: str, value: Any, flavour: Flavour) -> str:
    if name == "name":
        return with_name(script, value)
    if name in fields.OPTIONS:
        for key in SUPERSEDED.get(name, ()):
            script = put(script, key, None)
        return put(script, fields.OPTIONS[name], value)
    if name == "time_seconds":
        return put(script, "walltime", None if value is None else units.write_time(value))
    if name == "placement":
        return _set_place(script, fields.ARRANGEMENTS, value)
    if name == "exclusive":
        return _set_place(script, (*fields.EXCLUSIVE, "shared"), "excl" if value else None)
    if name == "job_resources":
        return _set_job_resources(script, value or "")
    if name in fields.AMOUNTS:
        resource, _read, write = fields.AMOUNTS[name]
        return _set_amount(script, index, resource, None if value is None else write(value))
    change = CHUNK_FIELDS[name]
    return _change_chunks(script, lambda asked: change(asked[index], value), is_needed=value is not None)


def add_chunk(script: str, flavour: Flavour) -> str:
    return _change_chunks(script, lambda asked: asked.append(Chunk(["1", "ncpus=1"])))


def remove_chunk(script: str, index: int, flavour: Flavour) -> str:
    return _change_chunks(script, lambda asked: asked.pop(index))


def without_directives(script: str) -> str:
    gone = [line for line in header_lines(script) if MAGIC.match(line.text) or line.text.startswith(TITLE)]
    return without_lines(script, gone)


def _change_chunks(script: str, change: Callable[[list[Chunk]], object], *, is_needed: bool = True) -> str:
    header = Header(script)
    if not (is_needed or chunks.source(header) or chunks.asked_for(header)[0].parts):
        return script
    script = with_select(script)
    asked = chunks.asked_for(Header(script))
    change(asked)
    return put(script, "select", chunks.join(asked))


def _set_amount(script: str, index: int, resource: str, value: str | None) -> str:
    """A script that asks for the whole job's cores and memory stays so: some sites take no select."""
    header = Header(script)
    if not chunks.source(header) and chunks.asked_for(header)[0].parts and resource in ("ncpus", "mem", "ngpus"):
        return put(script, resource, value)
    return _change_chunks(script, lambda asked: asked[index].set(resource, value), is_needed=value is not None)


def _set_node(chunk: Chunk, name: str | None) -> None:
    if name and not re.fullmatch(r"[\w.\[\]-]+", name, re.ASCII):
        raise ValueError("A chunk can name only one host or vnode.")
    is_vnode = "[" in (name or "")
    chunk.set("vnode", name if is_vnode else None)
    chunk.set("host", None if is_vnode else name)


def _set_others(chunk: Chunk, text: str | None) -> None:
    wanted = dict(Chunk(["1", *chunks.PART.findall(text or "")]).resources)
    for name, _value in chunk.resources[:MAX_REMOVED]:
        if name not in fields.IN_FIELDS and name not in wanted:
            chunk.set(name, None)
    for name, value in wanted.items():
        chunk.set(name, value)


def _set_job_resources(script: str, text: str) -> str:
    wanted = Chunk(["1", *ITEMS["l"].findall(text)[:MAX_REMOVED]]).resources
    present = {setting.key: setting.value for setting in other_resources(Header(script))[:MAX_REMOVED]}
    for name in present.keys() - dict(wanted).keys():
        script = put(script, name, None)
    for name, value in wanted:
        script = script if present.get(name) == value else put(script, name, value or "True")
    return script


def _set_place(script: str, kind: tuple[str, ...], word: str | None) -> str:
    """qsub takes no place without a select."""
    if word or chunks.source(Header(script)) == "nodes":
        script = with_select(script)
    others = [part for part in (Header(script).value("place") or "").split(":") if part.lower() not in kind]
    parts = [word, *others] if kind is fields.ARRANGEMENTS else [*others, word]
    return put(script, "place", ":".join(filter(None, parts)) or None)


CHUNK_FIELDS: dict[str, Callable[[Chunk, Any], None]] = {
    "nodes": Chunk.set_count,
    "node_list": _set_node,
    "chunk_resources": _set_others,
}
