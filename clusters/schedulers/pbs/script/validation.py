"""The values that qsub or the server would refuse."""

import difflib
import re
from collections.abc import Callable
from functools import partial

from clusters.schedulers.pbs import units
from clusters.schedulers.pbs.script import chunks, names, torque
from clusters.schedulers.pbs.script.header import Header, Setting
from clusters.schedulers.pbs.script.patching import put, with_item, with_name, with_value
from clusters.schedulers.pbs.server import DIRECT_WRITE_SINCE, THROTTLE_SINCE, is_at_least
from clusters.schedulers.scripts import Flavour, Severity

# PBS's own resources, and whether each belongs to a chunk.
BUILT_IN = dict.fromkeys(
    """ncpus mem vmem mpiprocs ompthreads arch host vnode vntype naccelerators accelerator accelerator_memory
    accelerator_model hbmem aoe eoe nchunk""".split(),  # noqa: SIM905
    True,
) | dict.fromkeys(
    """walltime soft_walltime min_walltime max_walltime cput pcput select place nodes nodect file pmem pvmem nice
    software site preempt_targets pstate pgov pcap_node pcap_accelerator""".split(),  # noqa: SIM905
    False,
)
TIMES = ("walltime", "soft_walltime", "min_walltime", "max_walltime", "cput", "pcput")
SIZES = ("mem", "vmem", "pmem", "pvmem", "hbmem", "file")
COUNTS = ("ncpus", "ngpus", "mpiprocs", "ompthreads")
PLACE = r"(?i)(?:(?:free|pack|scatter|vscatter|excl|exclhost|shared|group=\w+)(?::(?!$)|$))+"
DEPENDENCY = r"(?:(?:(?:after|before)(?:ok|notok|any)?|on|runone)(?::[\w.@\[\]-]+)+(?:,(?!$)|$))+"
PATH = r"(?:[\w.-]+:)?[ -9;-~]+"
# Each option's values, and an example for the message.
CHOICES = {
    "-j": (r"oe|eo|n", "oe, eo, n"),
    "-k": (r"n|[oed]+", "oed, oe, n"),
    "-m": (r"n|[abej]+", "abe, ae, n"),
    "-r": (r"y|n", "y, n"),
    "-p": (r"[-+]?0{0,9}(?:\d{1,3}|10[01]\d|102[0-3])|-1024", "0, -10"),
    "place": (PLACE, "scatter, pack:excl"),
    "-W depend": (DEPENDENCY, "afterok:12.server"),
}
ARRAY = re.compile(r"(\d{1,9})-(\d{1,9})(?::0*[1-9]\d{0,8})?(%\d{1,9})?", re.ASCII)
Mend = Callable[[str], str]


def check(header: Header, flavour: Flavour) -> None:
    foreign = {setting.key for setting in torque.foreign_settings(header, flavour)}
    for setting in header.in_force:
        if not header.problems.has_room(Severity.ERROR):
            return
        if setting.line in header.unreadable or setting.key in foreign:
            continue
        if setting.key in CHOICES and not re.fullmatch(CHOICES[setting.key][0], setting.value, re.ASCII):
            examples = CHOICES[setting.key][1]
            header.problems.error(setting.line, "pbs_bad_value", option=setting.key, value=setting.value, such=examples)
        elif setting.key in ("select", "nodes"):
            _check_chunks(header, setting, flavour)
        elif setting.is_resource:
            _check_job_wide(header, setting, flavour)
        else:
            _check_option(header, setting, flavour)


def _check_option(header: Header, setting: Setting, flavour: Flavour) -> None:
    error, script, value = partial(header.problems.error, setting.line), header.script, setting.value
    if setting.key == "-N" and not names.LEGAL.fullmatch(value):
        error("pbs_bad_name", partial(with_name, script, value), value=value, mended=names.legal_name(value))
    elif setting.key in ("-o", "-e") and not re.fullmatch(PATH, value, re.ASCII):
        error("pbs_bad_path", option=setting.key)
    elif setting.key == "-I":
        error("pbs_interactive", partial(put, script, "-I", None))
    elif setting.key == "-k" and "d" in value and not is_at_least(flavour.version, DIRECT_WRITE_SINCE):
        error("pbs_too_old", partial(put, script, "-k", None), text=f"-k {value}", version=flavour.version)
    elif setting.key == "-J":
        match = ARRAY.fullmatch(value)
        if not (match and int(match[1]) < int(match[2])):
            error("pbs_bad_array", value=value)
        elif match[3] and not is_at_least(flavour.version, THROTTLE_SINCE):
            fix = partial(with_value, script, setting, value[: match.start(3)])
            error("pbs_too_old", fix, text=match[3], version=flavour.version)
        elif header.value("-r") == "n":
            error("conflict", partial(put, script, "-r", None), option="-J", other="-r n")


def _check_job_wide(header: Header, setting: Setting, flavour: Flavour) -> None:
    script, name = header.script, setting.key
    if not _check_name(
        header, setting, name, flavour, lambda near: with_item(script, setting, f"{near}={setting.value}")
    ):
        return
    _check_amount(header, setting, name, setting.value, partial(with_value, script, setting))
    is_beside_select = name in chunks.PER_CHUNK and (header.get("select") or header.get("place"))
    if is_beside_select or (name == "place" and not chunks.source(header)):
        code = "pbs_beside_select" if is_beside_select else "pbs_place_alone"
        header.problems.error(setting.line, code, partial(torque.with_select, script), resource=name)
    elif header.get("select") and (flavour.resources or {}).get(name):
        header.problems.error(setting.line, "pbs_beside_select", resource=name)


def _check_chunks(header: Header, setting: Setting, flavour: Flavour) -> None:
    is_select = setting.key == "select"
    asked = chunks.split(setting.value) if is_select else chunks.asked_for(header)
    if is_select and not (chunks.join(asked) == setting.value and all(map(_is_well_formed, asked))):
        header.problems.error(setting.line, "pbs_bad_select", value=setting.value)
        return

    def replaced(index: int, old: str, name: str | None, value: str = "") -> str:
        script = header.script if is_select else torque.convert(header.script, flavour)
        mended = chunks.asked_for(Header(script))
        if name != old:
            mended[index].set(old, None)
        if name:
            mended[index].set(name, value)
        return put(script, "select", chunks.join(mended))

    def moved_out(index: int, name: str, value: str) -> str:
        return put(replaced(index, name, None), name, value)

    for index, chunk in enumerate(asked):
        for name, value in chunk.resources[:50]:
            if not _check_name(header, setting, name, flavour, partial(replaced, index, name, value=value)):
                continue
            if (BUILT_IN | dict(flavour.resources or {})).get(name) is False:
                fix = partial(moved_out, index, name, value)
                header.problems.error(setting.line, "pbs_not_in_chunk", fix, resource=name)
            else:
                _check_amount(header, setting, name, value, partial(replaced, index, name, name))


def _is_well_formed(chunk: chunks.Chunk) -> bool:
    resources = chunk.resources
    is_whole = all(re.fullmatch(r"[a-z][\w-]*", name) and value for name, value in resources)
    return bool(chunk.count) and is_whole and len(dict(resources)) == len(resources)


def _check_name(header: Header, setting: Setting, name: str, flavour: Flavour, rename: Mend) -> bool:
    """A routing queue discards a job with an unknown resource, and qsub says nothing."""
    known = [*BUILT_IN, *(["ngpus"] if flavour.resources is None else flavour.resources)]
    if name in known or not header.problems.has_room(Severity.ERROR):
        return True
    if flavour.resources is None and not header.problems.has_room(Severity.WARNING):
        return False
    meant = {"ppn": "ncpus", "gpus": "ngpus", "cpus": "ncpus", "memory": "mem", "time": "walltime"}.get(name, name)
    nearest = next(iter(difflib.get_close_matches(meant[:40], known, 1, 0.8)), None)
    fix = partial(rename, nearest) if nearest else None
    if flavour.resources is not None:
        header.problems.error(setting.line, "pbs_unknown_resource", fix, resource=name, nearest=nearest)
    elif nearest:
        header.problems.warn(setting.line, "pbs_doubtful_resource", fix, resource=name, nearest=nearest)
    return False


def _check_amount(header: Header, setting: Setting, name: str, value: str, rewrite: Mend) -> None:
    if name in TIMES and units.or_none(units.read_time, value) is None:
        code, mended = "pbs_bad_time", _mended_time(value)
    elif name in SIZES and units.or_none(units.read_memory, value) is None:
        code, mended = "pbs_bad_memory", _mended_size(value)
    elif name in COUNTS and units.or_none(units.read_count, value) is None:
        code, mended = "bad_count", None
    else:
        if name == "mem" and value.isdigit() and 0 < int(value) < units.MIB:
            mended = f"{value}{'mb' if int(value) > 256 else 'gb'}"
            header.problems.warn(setting.line, "pbs_bytes", partial(rewrite, mended), value=value, mended=mended)
        elif name == "walltime" and not units.read_time(value):
            header.problems.error(setting.line, "pbs_no_time", partial(put, header.script, name, None))
        elif name == "walltime" and re.fullmatch(r"[1-9]\d?(:\d\d)?", value) and not value.endswith("0:00"):
            mended = f"{value}:00" if ":" in value else f"{value}:00:00"
            header.problems.warn(setting.line, "pbs_short_time", partial(rewrite, mended), value=value, mended=mended)
        return
    fix = partial(rewrite, mended) if mended else None
    header.problems.error(setting.line, code, fix, option=name, value=value, mended=mended)


def _mended_time(value: str) -> str | None:
    """Days, as Slurm and Torque write them, or such as 2h."""
    if match := re.fullmatch(r"(\d{1,4})[-:](\d\d?):(\d\d):(\d\d)", value, re.ASCII):
        return f"{int(match[1]) * 24 + int(match[2])}:{match[3]}:{match[4]}"
    match = re.fullmatch(r"(\d{1,6})([dhm])[a-z]*", value, re.ASCII)
    return units.write_time(int(match[1]) * {"d": 86400, "h": 3600, "m": 60}[match[2]]) if match else None


def _mended_size(value: str) -> str | None:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?([mgt])i?b?", value.lower(), re.ASCII)
    return units.write_memory(round(float(match[1]) * 1024 ** "mgt".index(match[2]))) if match else None
