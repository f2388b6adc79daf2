"""Turns a header into one component for each kind of chunk. What holds for the whole job is in every one."""

from dataclasses import replace

from clusters.schedulers.pbs import units
from clusters.schedulers.pbs.script import chunks, fields, lints, names, torque, validation
from clusters.schedulers.pbs.script.header import Header, Setting
from clusters.schedulers.scripts import MAX_COMPONENTS, Component, Flavour, Reading


def read(script: str, flavour: Flavour) -> Reading:
    header = Header(script)
    job, asked = _job(header), chunks.asked_for(header)
    if len(asked) > MAX_COMPONENTS:
        header.problems.error(job.line_of("nodes"), "too_many_components", most=MAX_COMPONENTS)
    components = [_with_chunk(header, job, chunk) for chunk in asked[:MAX_COMPONENTS]]
    torque.check(header, flavour)
    validation.check(header, flavour)
    lints.check(header)
    return Reading(components, header.problems, header.body_offset, header.end)


def _job(header: Header) -> Component:
    job = Component(first_line=header.first_line or 1)
    job.options = {setting.key: setting.value for setting in header.in_force}
    keys = fields.OPTIONS | {"time_seconds": "walltime", "placement": "place", "exclusive": "place"}
    keys |= {"array": "-t"} if "-J" not in job.options else {}
    keys |= {"directory": "-d"}
    for name, key in keys.items():
        if setting := header.get(key):
            setattr(job, name, setting.value)
            job.lines[name] = setting.line
    if listing := header.get(chunks.source(header) or ""):
        job.lines |= dict.fromkeys(["nodes", "node_list", "chunk_resources", *fields.AMOUNTS], listing.line)

    job.time_seconds = units.or_none(units.read_time, header.value("walltime"))
    place = (header.value("place") or "").lower().split(":")
    job.placement = next((word for word in place if word in fields.ARRANGEMENTS), None)
    job.placement = job.placement or ("scatter" if chunks.source(header) == "nodes" else None)
    job.exclusive = any(word in fields.EXCLUSIVE for word in place) or torque.is_exclusive(header)
    if job.array and "%" not in job.array and (throttle := header.value(fields.THROTTLE)):
        job.array += f"%{throttle}"
    job.job_resources = ",".join(f"{s.key}={s.value}".rstrip("=") for s in other_resources(header)) or None
    title = header.title.text.removeprefix(names.TITLE).strip() if header.title else None
    # Whoever has changed the name by hand means that.
    job.title = title if title and names.legal_name(title) == job.name else None
    return job


def other_resources(header: Header) -> list[Setting]:
    own = {*fields.JOB_WIDE_IN_FIELDS, *chunks.PER_CHUNK}
    return [setting for setting in header.in_force if setting.is_resource and setting.key not in own]


def _with_chunk(header: Header, job: Component, chunk: chunks.Chunk) -> Component:
    component = replace(job, lines=dict(job.lines), nodes=chunk.count if chunks.source(header) else None)
    for name, (resource, read_value, _write) in fields.AMOUNTS.items():
        setattr(component, name, units.or_none(read_value, chunk.get(resource)))
        if setting := header.get(resource):
            component.lines[name] = setting.line
    component.node_list = chunk.get("vnode") or chunk.get("host")
    others = [f"{name}={value}" for name, value in chunk.resources if name not in fields.IN_FIELDS]
    component.chunk_resources = ":".join(others) or None
    return component
