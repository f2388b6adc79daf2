"""Mistakes that qsub passes over in silence."""

import posixpath
import re
from functools import partial

from clusters.schedulers.lines import Line, own_lines
from clusters.schedulers.lints import VARIABLE, LineCheck, Vocabulary, moved_up, with_shebang_first
from clusters.schedulers.pbs.job_shell import JOB_SHELL
from clusters.schedulers.pbs.script import torque
from clusters.schedulers.pbs.script.header import Header, Setting
from clusters.schedulers.pbs.script.patching import put, with_value
from clusters.schedulers.pbs.script.words import MAGIC
from clusters.schedulers.scripts import Severity, insert_lines, splice

NAMES = """
    ARRAY_ID ARRAY_INDEX CONF_FILE DEFAULT ENVIRONMENT EXEC HOME JOBCOOKIE JOBDIR JOBFS JOBID JOBNAME MOMPORT NCPUS
    NGPUS NODEFILE NODENUM O_HOME O_HOST O_LANG O_LOGNAME O_MAIL O_PATH O_QUEUE O_SHELL O_SYSTEM O_TZ O_WORKDIR QUEUE
    SERVER TASKNUM
"""
VOCABULARY = Vocabulary(
    known=frozenset(f"PBS_{name}" for name in NAMES.split()),
    attempt=re.compile(r"\$\{?((?:PBS|PSB)\w{1,60})", re.IGNORECASE | re.ASCII),
    foreign=re.compile(
        r"\b(?:SLURMD?_\w{1,60}|PBS_(?:NP|NUM_NODES|GPUFILE|VNODENUM|WALLTIME)\b)"
        r"|(?<![\w./-])(?:srun|sbatch|scontrol|squeue|scancel|sacct)(?![\w./-])",
        re.ASCII,
    ),
    renamed=torque.VARIABLES,
)
NEARLY_A_DIRECTIVE = re.compile(r"[ \t\u00a0]*+#!?(?:PBS|PSB)(?=[ \t]+-)", re.IGNORECASE)
CHANGES_FOLDER = re.compile(r"\b(?:cd|pushd)\b|PBS_O_WORKDIR")
RELATIVE_PATH = re.compile(r"(?<![\w./])\./\w")


def check(header: Header) -> None:
    script, problems = header.script, header.problems
    for given in list(header.settings.values()):
        if not problems.has_room(Severity.WARNING):
            return
        _check_setting(header, given)
    if not script.startswith("#!") and (lower := re.search(r"^[ \t]*+#!/", script[: header.body_offset], re.MULTILINE)):
        number = script.count("\n", 0, lower.start()) + 1
        problems.warn(number, "pbs_late_shebang", partial(with_shebang_first, script, header.body_offset))
    if other := re.search(r"^#SBATCH\b", script[: header.body_offset], re.MULTILINE):
        problems.warn(script.count("\n", 0, other.start()) + 1, "pbs_ignores_sbatch")

    check_line = LineCheck(script, problems, VOCABULARY)
    is_at_home = not header.get("wd") and not header.get("-d")
    for line in own_lines(script):
        if not problems.has_room(Severity.WARNING):
            return
        _check_placement(header, line)
        check_line(line)
        if is_at_home and line.is_command:
            is_at_home = not CHANGES_FOLDER.search(line.text)
            if is_at_home and RELATIVE_PATH.search(line.text):
                is_at_home = False
                fix = partial(insert_lines, script, header.body_offset, f"{JOB_SHELL.enter_folder}\n")
                problems.warn(line.number, "pbs_starts_at_home", fix)


def _check_setting(header: Header, given: list[Setting]) -> None:
    setting, warn = given[-1], partial(header.problems.warn, given[-1].line)
    is_file = setting.key in ("-o", "-e")
    if setting.is_resource and setting.value != given[0].value:
        fix = partial(_only, header.script, setting)
        warn("pbs_first_wins", fix, resource=setting.key, first=given[0].value, mended=setting.value)
    elif found := VARIABLE.search(setting.value) or (is_file and re.search(r"%[jxAaJ]", setting.value)):
        # Given a folder, PBS names the file after the job's id.
        folder = posixpath.dirname(setting.value) or "."
        can_mend = is_file and not re.search(r"[$%~]", folder)
        mend = partial(with_value, header.script, setting, f"{folder}/") if can_mend else None
        warn("variable_in_directive", mend, variable=found[0], mended=f"{folder}/")
    elif is_file and setting.value.startswith("~"):
        warn("tilde_in_directive", option=setting.key)
    elif setting.key == "-k" and "o" in setting.value and "d" not in setting.value and header.get("-o"):
        warn("pbs_kept_at_home", partial(put, header.script, "-k", None), value=setting.value)
    elif setting.key == "-W block" and setting.value.lower() == "true":
        warn("pbs_blocks", partial(put, header.script, setting.key, None))


def _only(script: str, setting: Setting) -> str:
    return put(put(script, setting.key, None), setting.key, setting.value)


def _check_placement(header: Header, line: Line) -> None:
    script, in_body = header.script, line.start >= header.body_offset
    if MAGIC.match(line.text):
        if in_body:
            header.problems.warn(line.number, "late_directive", partial(moved_up, script, line, header.end))
    elif not in_body and (marker := NEARLY_A_DIRECTIVE.match(line.text)):
        fix = partial(splice, script, line.start, line.start + marker.end(), "#PBS")
        header.problems.warn(line.number, "nearly_a_directive", fix, marker="#PBS")
