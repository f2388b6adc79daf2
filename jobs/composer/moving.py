"""Rewrites a script for another scheduler. Whatever cannot be carried over stays in it, as a note."""

import re
from collections.abc import Mapping
from typing import Any

from clusters.schedulers import variables
from clusters.schedulers.lines import after_shebang
from clusters.schedulers.lints import LEFT_BEHIND, with_shebang_first
from clusters.schedulers.protocol import Dialect
from clusters.schedulers.scripts import Flavour, Reading, Severity, insert_lines
from clusters.schedulers.translation import TRANSLATIONS, Translation, commands
from jobs.composer import markers
from jobs.composer.blocks import ExitRecord, WorkFolder, all_blocks
from jobs.composer.blocks.parallel import MachineFile
from jobs.composer.composition import SIZE, Composer, is_bash
from jobs.composer.starters import with_partitions

# Errors on lines that are understood all the same.
HARMLESS = ("no_shebang", "torque_only", "pbs_bad_name", "pbs_bad_array", "pbs_beside_select", "pbs_place_alone")
# The whole script is read again for each component and block.
MAX_REREAD_BYTES = 4 * 1024 * 1024
# PBS's ids are not numbers.
SUM_WITH_JOB_ID = re.compile(r"\(\([^()\n]{0,80}SLURM_(?:ARRAY_)?JOB_?ID[^()\n]{0,80}\)\)")


def convert(composer: Composer, script: str, source: Dialect) -> str:
    context, reading = composer.context, source.read(script, Flavour())
    if source is context.dialect:
        return composer.adopt(script)
    blocks = [marked for marked in markers.find(script) if not marked.is_edited]
    if len(script) * (len(reading.components) + len(blocks)) > MAX_REREAD_BYTES:
        raise ValueError("It is too long to convert with so many components and blocks.")
    used = set(variables.mentions(script)) - variables.own(script)
    translation = TRANSLATIONS[source.name, context.dialect.name](reading.components, used)
    lost = translation.left_behind
    lost += [*_unread(script, reading), *SUM_WITH_JOB_ID.findall(script)[:10]]

    for marked in reversed(blocks):
        script = markers.remove(script, marked)
    script = _with_shebang(source.without_directives(script), reading)
    if _relies_on_home(script, source, reading, blocks):
        translation.first_commands.insert(0, "cd ~ || exit  # Where PBS starts a job.")
    if context.dialect.job_shell.enter_folder and not is_bash(script):  # Bash gets a block for it.
        translation.first_commands.insert(0, context.dialect.job_shell.enter_folder)
    script, needs_machine_file = _with_variables(script, translation)
    script = _with_directives(composer, script, translation)
    script = _with_first_commands(composer, script, translation)
    script = _placed(composer, script, reading, lost)

    for marked in blocks:
        script = _with_block(composer, script, marked, source, translation.variables, lost)
    if is_bash(script):
        script = composer.in_folder(script)
        if needs_machine_file or _lacks_machine_file(script):
            script = composer.set_block(script, MachineFile(context, {}))
    notes = "".join(f"{LEFT_BEHIND}{' '.join(text.split())}\n" for text in dict.fromkeys(lost))
    return composer.adopt(insert_lines(script, after_shebang(script), notes))


def _with_shebang(script: str, reading: Reading) -> str:
    """PBS needs none, and may be told the shell by -S."""
    if script.startswith("#!"):
        return script
    if re.fullmatch(r"/[\w./-]+", shell := reading.components[0].options.get("-S", "")):
        return f"#!{shell}\n{script}"
    return with_shebang_first(script, len(script))


def _relies_on_home(script: str, source: Dialect, reading: Reading, blocks: list[markers.Marked]) -> bool:
    """PBS starts a job there, and Slurm in the folder that it was submitted from."""
    job = reading.components[0]
    is_told_where = job.directory or "wd" in job.options or any(marked.name == WorkFolder.name for marked in blocks)
    return bool(source.job_shell.enter_folder) and not is_told_where and commands.relies_on_first_folder(script)


def _with_variables(script: str, translation: Translation) -> tuple[str, bool]:
    """Also whether it now needs the machine file. A variable that is left as it was is warned of by the checks."""
    to_rename, to_define = commands.plan_renaming(script, translation.variables)
    if not is_bash(script) or ("PBS_NODEFILE" in to_define and "MACHINEFILE" in variables.assigned(script)):
        to_rename.pop("PBS_NODEFILE", None)
        to_define.pop("PBS_NODEFILE", None)
    translation.first_commands += [f"export {old}=${new}" for old, new in to_define.items()]
    return commands.renamed(script, to_rename), "PBS_NODEFILE" in to_rename | to_define


def _lacks_machine_file(script: str) -> bool:
    """As when a block's command named $PBS_NODEFILE."""
    return bool(re.search(r"\$\{?MACHINEFILE\b", script)) and "MACHINEFILE=" not in script


def _with_directives(composer: Composer, script: str, translation: Translation) -> str:
    context = composer.context
    idle, body_offset = commands.idle_directives(script), context.read(script).body_offset
    translation.left_behind += [line.text.lstrip("# \t") for line in idle[:10] if line.start < body_offset]
    script = commands.commented_out(script, idle)
    if any(problem.code == "foreign_directive" for problem in context.read(script).problems):
        # These are in a here-document, which must stay as it is.
        script = insert_lines(script, after_shebang(script), "#SBATCH --ignore-pbs\n")

    for index, fields in enumerate(translation.components):
        script = context.dialect.add_component(script, context.flavour) if index else script
        for name, value in fields.items():
            script = script if value is None else context.set_field(script, index, name, value)
    if context.dialect.job_shell.enter_folder and not translation.components[0].get("stdout"):
        script = context.set_field(script, 0, "keep", "oed")
    script = composer.for_this_version(script)
    if (array := translation.components[0].get("array")) and array != context.read(script).components[0].array:
        translation.left_behind.append(array)
    return script


def _with_first_commands(composer: Composer, script: str, translation: Translation) -> str:
    if not commands.is_bourne_shell(script):
        translation.left_behind += translation.first_commands
        return script
    lines = "".join(f"{command}\n" for command in translation.first_commands)
    return insert_lines(script, composer.context.read(script).body_offset, lines) if lines else script


def _unread(script: str, reading: Reading) -> list[str]:
    lines = script.split("\n")
    errors = [p for p in reading.problems if p.severity is Severity.ERROR and p.code not in HARMLESS]
    sizes = [f"-r {part.size}" for part in reading.components if part.size and not part.cpus_per_task]
    return [lines[problem.line - 1].lstrip("# \t") for problem in errors] + sizes


def _placed(composer: Composer, script: str, reading: Reading, lost: list[str]) -> str:
    """In the partition of the same name if there is one, or else in one that suits it."""
    named = reading.components[0].partition
    if named in [offer.name for offer in composer.context.open_offers]:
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
            settings["launcher"] = composer.context.dialect.job_shell.launcher_name
        data = {
            block.add_prefix(name): commands.renamed(value, names) if isinstance(value, str) else value
            for name, value in settings.items()
        }
        if (filled := all_blocks(composer.context, data)[marked.name]).is_valid():
            return composer.set_block(script, filled)
    lost.append(f"cluster-portal {marked.name}")
    return script
