"""Scripts that were written for Torque, which shares qsub's name and little of its meaning."""

import re
import shlex
from functools import partial

from clusters.schedulers.lints import LEFT_BEHIND, rename_variable
from clusters.schedulers.pbs.script import chunks
from clusters.schedulers.pbs.script.header import TORQUE_FLAGS, TORQUE_WITH_VALUE, Header, Setting
from clusters.schedulers.pbs.script.patching import put, with_item
from clusters.schedulers.scripts import Flavour, insert_lines

OPTIONS = {f"-{letter}" for letter in TORQUE_WITH_VALUE + TORQUE_FLAGS} | {"-W x", "procs"}
# Moab's, unless the site has defined one of the name.
RESOURCES = ("feature", "qos", "partition", "naccesspolicy", "advres")
VARIABLES = {"PBS_ARRAYID": "PBS_ARRAY_INDEX", "PBS_NUM_PPN": "NCPUS"}
COMPUTED = {"PBS_NP": '$(wc -l <"$PBS_NODEFILE")', "PBS_NUM_NODES": '$(sort -u "$PBS_NODEFILE" | wc -l)'}
ONE_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})(%\d+)?", re.ASCII)


def foreign_settings(header: Header, flavour: Flavour) -> list[Setting]:
    resources = [name for name in RESOURCES if name not in (flavour.resources or ())]
    return [setting for setting in header.in_force if setting.key in OPTIONS or setting.key in resources]


def check(header: Header, flavour: Flavour) -> None:
    fix = partial(convert, header.script, flavour)
    for setting in foreign_settings(header, flavour):
        if setting.key == "-t" and not _is_convertible(setting.value):
            header.problems.error(setting.line, "pbs_bad_array", value=setting.value)
        else:
            header.problems.error(setting.line, "torque_only", fix, text=_spelt(setting))
    if nodes := header.get("nodes"):
        # OpenPBS itself converts a count of nodes and ppn, and refuses GPUs.
        is_refused = "gpus=" in nodes.value.replace("ngpus=", "") or header.get("select") or header.get("place")
        if is_refused:
            header.problems.error(nodes.line, "torque_only", fix, text=_spelt(nodes))
        else:
            header.problems.warn(nodes.line, "torque_nodes", fix, text=_spelt(nodes))


def is_exclusive(header: Header) -> bool:
    return (header.value("nodes") or "").endswith("#excl")


def convert(script: str, flavour: Flavour) -> str:
    script = with_select(script)
    for setting in foreign_settings(Header(script), flavour):
        if setting.key == "-t" and not _is_convertible(setting.value):
            continue
        script = put(script, setting.key, None)
        if setting.key == "-t":
            script = put(script, "-J", setting.value)
        else:
            is_folder = setting.key in ("-d", "-w")
            line = f"cd {shlex.quote(setting.value)} || exit" if is_folder else LEFT_BEHIND + _spelt(setting)
            script = insert_lines(script, Header(script).end, f"{line}\n")
    for old, new in VARIABLES.items():
        script = rename_variable(script, old, new)
    for name, command in COMPUTED.items():
        if re.search(rf"\$\{{?{name}\b", script) and f"\n{name}=" not in script:
            script = insert_lines(script, Header(script).body_offset, f"{name}={command}\n")
    return script


def with_select(script: str) -> str:
    """The same request, as one select and nothing that qsub refuses beside it."""
    header = Header(script)
    key, asked = chunks.source(header), chunks.asked_for(header)
    if key == "select":
        chunks.share_out(header, asked)
    else:
        asked[0].set_count(asked[0].count)
    replaced = [name for name in ("select", "nodes", "procs", *chunks.PER_CHUNK) if header.get(name)]
    if first := header.get(replaced[0] if replaced else ""):
        script = with_item(script, first, f"select={chunks.join(asked)}") if replaced != ["select"] else script
    else:
        script = put(script, "select", chunks.join(asked))
    for name in [name for name in replaced if name != "select"] + (["pmem"] if key in ("nodes", "procs") else []):
        script = put(script, name, None)
    if key == "nodes" and sum(chunk.count or 1 for chunk in asked) > 1 and not header.get("place"):
        script = put(script, "place", "scatter:excl" if is_exclusive(header) else "scatter")
    elif is_exclusive(header) and not header.get("place"):
        script = put(script, "place", "excl")
    return script


def _is_convertible(indices: str) -> bool:
    match = ONE_RANGE.fullmatch(indices)
    return bool(match and int(match[1]) < int(match[2]))


def _spelt(setting: Setting) -> str:
    return f"-{setting.directive.letter} {setting.directive.value[slice(*setting.span)]}".strip()
