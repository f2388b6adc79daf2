"""Rewrites a script for another scheduler. Whatever cannot be carried over stays in it, as a note."""

import re
from collections.abc import Mapping
from typing import Any

from clusters.schedulers.lines import after_shebang
from clusters.schedulers.lints import LEFT_BEHIND, with_shebang_first
from clusters.schedulers.protocol import Dialect
from clusters.schedulers.scripts import Flavour, Reading, Severity, insert_lines, splice
from clusters.schedulers.translation import TRANSLATIONS
from jobs.composer import markers
from jobs.composer.blocks import ExitRecord, WorkFolder, all_blocks
from jobs.composer.blocks.parallel import MachineFile
from jobs.composer.composition import SIZE, Composer, is_bash
from jobs.composer.starters import with_partitions

# Errors on lines that are understood all the same.
HARMLESS = ("no_shebang", "torque_only", "pbs_bad_name", "pbs_beside_select", "pbs_place_alone")
# The whole script is read again for each component and block.
MAX_REREAD_BYTES = 4 * 1024 * 1024
# PBS's ids are not numbers.
SUM_WITH_JOB_ID = re.compile(r"\(\([^()\n]{0,80}SLURM_(?:ARRAY_)?JOB_?ID[^()\n]{0,80}\)\)")


def convert(composer: Composer, script: str, source: Dialect) -> str:
    bench, reading = composer.bench, source.read(script, Flavour())
    if source is bench.dialect:
        return composer.adopt(script)
    blocks = [marked for marked in markers.find(script) if not marked.is_edited]
    if len(script) * (len(reading.components) + len(blocks)) > MAX_REREAD_BYTES:
        raise ValueError("It is too long to convert with so many components and blocks.")
    translation = TRANSLATIONS[source.name, bench.dialect.name](reading.components)
    lost, names = [*translation.left_behind, *_unread(script, reading)], translation.variables

    lost += SUM_WITH_JOB_ID.findall(script)[:10]

    for marked in reversed(blocks):
        script = splice(script, marked.start - script[: marked.start].endswith("\n\n"), marked.end)
    script = _renamed(source.without_directives(script), names)
    if not script.startswith("#!"):
        script = with_shebang_first(script, len(script))

    for index, fields in enumerate(translation.components):
        script = bench.dialect.add_component(script, bench.flavour) if index else script
        for name, value in fields.items():
            script = script if value is None else bench.set_field(script, index, name, value)
    for command in reversed(translation.first_commands):
        script = insert_lines(script, bench.read(script).body_offset, f"{command}\n")
    script = _placed(composer, script, reading, lost)
    if bench.dialect.job_shell.enter_folder and not translation.components[0].get("stdout"):
        script = composer.for_this_version(bench.set_field(script, 0, "keep", "oed"))

    for marked in blocks:
        script = _with_block(composer, script, marked, source, names, lost)
    if is_bash(script):
        script = composer.in_folder(script)
        if re.search(r"\$\{?MACHINEFILE\b", script) and "MACHINEFILE=" not in script:
            script = composer.set_block(script, MachineFile(bench, {}))
    elif bench.dialect.job_shell.enter_folder:
        lost.append("--chdir=.")
    notes = "".join(f"{LEFT_BEHIND}{' '.join(text.split())}\n" for text in dict.fromkeys(lost))
    return composer.adopt(insert_lines(script, after_shebang(script), notes))


def _unread(script: str, reading: Reading) -> list[str]:
    lines = script.split("\n")
    errors = [p for p in reading.problems if p.severity is Severity.ERROR and p.code not in HARMLESS]
    sizes = [f"-r {part.size}" for part in reading.components if part.size and not part.cpus_per_task]
    return [lines[problem.line - 1].lstrip("# \t") for problem in errors] + sizes


def _renamed(text: str, names: Mapping[str, str]) -> str:
    """Not one that the script sets itself. Without its $, only a name that can be nothing but the scheduler's."""
    assigned = set(re.findall(r"^[ \t]*+(?:export )?(\w++)=", text, re.MULTILINE))

    def rename(found: re.Match[str]) -> str:
        sign, name = found[1] or "", found[2]
        return sign + names[name] if name not in assigned and (sign or "_" in name) else found[0]

    return re.sub(rf"(\$\{{?)?\b({'|'.join(names)})\b", rename, text)


def _placed(composer: Composer, script: str, reading: Reading, lost: list[str]) -> str:
    """In the partition of the same name if there is one, or else in one that suits it."""
    named = reading.components[0].partition
    if named in [offer.name for offer in composer.bench.open_offers]:
        script = composer.set_fields(script, 0, {"partition": named})
    elif named:
        lost.append(f"{'--partition=' if 'partition' in reading.components[0].options else '-q '}{named}")
    return with_partitions(composer, script)


def _with_block(
    composer: Composer, script: str, marked: markers.Marked, source: Dialect, names: Mapping[str, str], lost: list[str]
) -> str:
    """Generated again, for this scheduler."""
    if marked.name in (SIZE, ExitRecord.name, WorkFolder.name):
        return script
    if marked.name in composer.helpers:
        return composer.with_helper(script, marked.name)
    if block := composer.blocks.get(marked.name):
        settings: dict[str, Any] = block.from_marker(marked)
        if settings.get("launcher") == source.job_shell.launcher_name:
            settings["launcher"] = composer.bench.dialect.job_shell.launcher_name
        data = {block.add_prefix(name): _renamed(v, names) if isinstance(v, str) else v for name, v in settings.items()}
        if (filled := all_blocks(composer.bench, data)[marked.name]).is_valid():
            return composer.set_block(script, filled)
    lost.append(f"cluster-portal {marked.name}")
    return script
