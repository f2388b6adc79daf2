"""Turns a header into what each component asks for."""

import re
from dataclasses import replace
from functools import partial

from clusters.schedulers.scripts import Component, Flavour, Reading
from clusters.schedulers.slurm.script import conflicts, foreign, lints, values
from clusters.schedulers.slurm.script.editing import with_value
from clusters.schedulers.slurm.script.fields import BY_OPTION, FIELDS, GPU_OPTIONS, gpus_in
from clusters.schedulers.slurm.script.header import Directive, Header, Section

OTHER_COUNTS = ("ntasks-per-core", "ntasks-per-gpu", "ntasks-per-socket", "mincpus")
OTHER_VALUES = {
    "oom-kill-step": r"(\+?0*[01])?",
    "segment": r"\+?\d{1,5}",
    "resv-ports": r"(\+?\d{1,10})?",
    "requeue": r"(expedite)?",
    "mem-update": r"\+?0*[1-9]\d{0,4}@[\d:-]+",
}


def read(script: str, flavour: Flavour) -> Reading:
    header = Header(script, flavour)
    ignores_pbs = any(directive.name == "ignore-pbs" for directive in header.sections[0].directives)
    translated = {} if ignores_pbs else foreign.translate(header)
    components, in_force = [], dict[str, Directive]()
    for section in header.sections:
        in_force = {name: directive for name, directive in in_force.items() if directive.option.carries_over}
        for directive in section.directives:
            if _check_value(header, directive):
                in_force[directive.name] = _accumulate(in_force.get(directive.name), directive)
        conflicts.check(header, in_force, flavour.version)
        components.append(_component(section, in_force | translated))
    if len(components) > 1 and (with_array := next((part for part in components if part.array), None)):
        header.problems.error(with_array.line_of("array"), "heterogeneous_array")
    lints.check(header)
    return Reading(components, header.problems, header.body_offset, header.end_of(-1))


def _accumulate(earlier: Directive | None, directive: Directive) -> Directive:
    """The last of a repeated option wins, except that mail types add up."""
    if earlier and directive.name == "mail-type":
        types = f"{earlier.value[:500]},{directive.value}".split(",")[:20]
        return replace(directive, value=",".join(dict.fromkeys(types)))
    return directive


def _component(section: Section, in_force: dict[str, Directive]) -> Component:
    component = Component(first_line=section.lines[0].number if section.lines else 1)
    models = set()
    for option, directive in in_force.items():
        component.options[option], name = directive.value, BY_OPTION.get(option)
        if name:
            setattr(component, name, FIELDS[name].read(directive.value))
        elif option in GPU_OPTIONS and (gpus := gpus_in(option, directive.value)):
            name = GPU_OPTIONS[option]
            setattr(component, name, sum(count for _model, count in gpus))
            models |= {model for model, _count in gpus if model}
            component.lines["gpu_type"] = directive.line.number
        elif option == "exclusive":
            name, component.exclusive = option, directive.value.lower() != "oversubscribe"
        if name:
            component.lines[name] = directive.line.number
    if (per_task := in_force.get("tres-per-task")) and (cpus := values.cpus_among(per_task.value)):
        component.cpus_per_task, component.lines["cpus_per_task"] = cpus, per_task.line.number
    if "nodes" in in_force:
        component.max_nodes = values.read_node_range(in_force["nodes"].value)[1]
    component.gpu_type = models.pop() if len(models) == 1 else None
    if section.size:
        line, match = section.size
        component.size, component.lines["size"] = match[1], line.number
    return component


def _check_value(header: Header, directive: Directive) -> bool:
    """sbatch checks every occurrence of an option, even one that a later one overrides."""
    option, value, kind = directive.name, directive.value, ""
    try:
        if option in BY_OPTION:
            kind = FIELDS[BY_OPTION[option]].kind
            FIELDS[BY_OPTION[option]].read(value)
        elif option in GPU_OPTIONS:
            kind = "gpus"
            gpus_in(option, value)
        elif option in OTHER_COUNTS:
            kind = "count"
            values.read_count(value)
        elif option == "time-min":
            kind = "time"
            values.read_time(value)
        elif option in OTHER_VALUES:
            kind = "value"
            values.require_form(OTHER_VALUES[option], value)
    except ValueError:
        if directive.line.number not in header.unreadable:
            mended = _mended(option, kind, value)
            fix = partial(with_value, header.script, directive, mended) if mended else None
            details = {"option": f"--{option}", "value": value, "mended": mended}
            header.problems.error(directive.line.number, f"bad_{kind}", fix, **details)
        return False
    return True


def _mended(option: str, kind: str, value: str) -> str | None:
    """What was surely meant: -n=28, --mem=1.5G, --time=2h, or a value with an invisible character."""
    text = re.sub("[\\s\u200b\ufeff]", "", value[:40]).lstrip("=")
    if kind == "memory" and (size := re.fullmatch(r"(\d+(?:\.\d+)?)([MGT])i?B?", text, re.IGNORECASE | re.ASCII)):
        text = values.write_memory(round(float(size[1]) * 1024 ** "MGT".index(size[2].upper())))
    if kind == "time" and (time := re.fullmatch(r"(\d+)([dhm])[a-z]*", text, re.ASCII)):
        text = values.write_time(int(time[1]) * {"d": 86400, "h": 3600, "m": 60}[time[2]])
    try:
        FIELDS[BY_OPTION[option]].read(text)
    except (KeyError, ValueError):
        return None
    return text
