"""Rewrites a script's commands and comments, so that they mean under another scheduler what they did."""

import re
from collections.abc import Mapping

from clusters.schedulers import variables
from clusters.schedulers.lines import Line, own_lines, without_lines

DIRECTIVE = re.compile(r"[ \t]*+#(?:PBS|SBATCH|SLURM|BSUB|YBATCH)")
BOURNE_SHELL = re.compile(r"#![^\n]{0,200}\b(?:ba|da|k|z)?sh\b")
COPY = re.compile(r"""^[ \t]*+(?:export )?(\w++)="?\$\{?(\w++)\}?"?$""", re.MULTILINE)
ENTERS_FOLDER = re.compile(r"""\s*+(?:cd|pushd) +["']?(?:/|~|\$\{?(?:PBS_O_WORKDIR|HOME)\b)""")
SAME_IN_ANY_FOLDER = re.compile(r"\s*+(?:(?:module|ml|set|ulimit|umask|export|echo|date|hostname)\b|\w++=)")
DEPENDS_ON_FOLDER = re.compile(r"[<>;&|*]|\bpwd\b|\bPWD\b|\./|(?:\$\(|`)(?!date|hostname|realpath|readlink)")


def is_bourne_shell(script: str) -> bool:
    return bool(BOURNE_SHELL.match(script))


def plan_renaming(script: str, names: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The variables to rename, and those that must keep their name and be given the new one's value.

    The second is for where renaming would make one variable of two, or have the script overwrite a common name.
    """
    without_copies = COPY.sub(lambda copy: "" if names.get(copy[2]) == copy[1] else copy[0], script)
    assigned, needed = variables.assigned(without_copies), set(variables.mentions(script)) - variables.own(script)
    to_rename, to_define = {}, {}
    for old, new in names.items():
        if old not in needed:
            continue
        if new in assigned or (old in assigned and not ("_" in old and "_" in new)):
            to_define[old] = new
        else:
            to_rename[old] = new
    return to_rename, to_define


def renamed(text: str, names: Mapping[str, str]) -> str:
    def rename(found: re.Match[str]) -> str:
        if found["name"] in names and variables.is_variable(found):
            return (found["sign"] or "") + names[found["name"]]
        return found[0]

    return variables.NAME.sub(rename, text)


def idle_directives(script: str) -> list[Line]:
    """In a script whose own directives are gone: the comments that some scheduler would obey."""
    return [line for line in own_lines(script) if DIRECTIVE.match(line.text)]


def commented_out(script: str, lines: list[Line]) -> str:
    return without_lines(script, lines, lambda line: line.text.replace("#", "##", 1) + "\n")


def relies_on_first_folder(script: str) -> bool:
    """Whether it may touch a file before it has changed to a folder of its own choice."""
    for line in own_lines(script):
        if ENTERS_FOLDER.match(line.text):
            return False
        if line.is_command and (not SAME_IN_ANY_FOLDER.match(line.text) or DEPENDS_ON_FOLDER.search(line.text)):
            return True
    return False
