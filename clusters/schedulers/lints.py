"""Mistakes in a script's commands, which are the same under any scheduler."""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

from clusters.schedulers import variables
from clusters.schedulers.lines import Line
from clusters.schedulers.scripts import MAX_PROBLEMS, Problems, insert_lines, splice

VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*)|\()", re.ASCII)
SETS_GPUS = re.compile(
    r"""^\s*+(?:export\s++)?(?:\w++=\S*+\s++){0,5}?CUDA_VISIBLE_DEVICES=["']?\d[\d,]*+["']?[ \t]*+"""
)
# Not one that only changes the value that the variable had.
ASSIGNMENT = re.compile(r"\b((?:SL|PB|PS)\w{3,60})=(?![^;\n]{0,80}\$\{?\1\b)", re.IGNORECASE | re.ASCII)
COMPONENT_SUFFIX = re.compile(r"_(HET|PACK)_GROUP_?\d*$")
LEFT_BEHIND = "# Not carried over: "
"""Starts the comment that a directive becomes when a job is moved to a scheduler that lacks it."""


@dataclass(frozen=True)
class Vocabulary:
    known: Collection[str]
    """The variables that the scheduler sets."""
    attempt: re.Pattern[str]
    """Finds what is meant to be one of them."""
    foreign: re.Pattern[str]
    """Finds another scheduler's variables and commands."""
    renamed: Mapping[str, str] = field(default_factory=dict)

    def meant_by(self, name: str) -> str | None:
        """The variable that `name` is a slip for. One that is near none may be the site's own."""
        if name in self.renamed:
            return self.renamed[name]
        base = COMPONENT_SUFFIX.sub("", name)
        if base in self.known:
            return None
        near = difflib.get_close_matches(base.upper(), self.known, 1, 0.84)
        return near[0] + name[len(base) :] if near else None


class LineCheck:
    def __init__(self, script: str, problems: Problems, vocabulary: Vocabulary) -> None:
        self.script, self.problems, self.vocabulary = script, problems, vocabulary
        self.settled = set(ASSIGNMENT.findall(script))
        self.budget = len(self.settled) + 4 * MAX_PROBLEMS

    def __call__(self, line: Line) -> None:
        if line.text.startswith(LEFT_BEHIND):
            fix = partial(splice, self.script, line.start, line.end + 1)
            self.problems.warn(line.number, "left_behind", fix, text=line.text.removeprefix(LEFT_BEHIND))
        elif line.is_command:
            self._check_gpu_choice(line)
            self._check_foreign(line)
            for name in self.vocabulary.attempt.findall(line.text):
                if self._is_new(name) and (meant := self.vocabulary.meant_by(name)):
                    fix = partial(rename_variable, self.script, name, meant)
                    self.problems.warn(line.number, "misspelt_variable", fix, variable=name, nearest=meant)

    def _check_foreign(self, line: Line) -> None:
        words = self.vocabulary.foreign.findall(line.text)
        names = set(variables.mentions(line.text)) if words else set()
        for word in words:
            if word.islower() and self._is_new(word):
                self.problems.warn(line.number, "foreign_command", word=word)
            elif word in names and self._is_new(word):
                self.problems.warn(line.number, "foreign_variable", word=word)

    def _is_new(self, name: str) -> bool:
        is_new = name not in self.settled and len(self.settled) < self.budget
        if is_new:
            self.settled.add(name)
        return is_new

    def _check_gpu_choice(self, line: Line) -> None:
        if "CUDA_VISIBLE_DEVICES" in line.text and (assignment := SETS_GPUS.match(line.text)):
            # Alone on its line, it can be commented out; before a command, the command must stay.
            is_alone = line.text[assignment.end() :][:1] in ("", "#") and assignment[0].count("=") == 1
            fix = partial(splice, self.script, line.start, line.start, ": # ") if is_alone else None
            self.problems.warn(line.number, "sets_cuda_devices", fix)


def rename_variable(script: str, old: str, new: str) -> str:
    return re.sub(rf"(?<=[${{]){old}\b", new, script, flags=re.ASCII)


def with_shebang_first(script: str, body_offset: int) -> str:
    """One that stands lower, or after a space, is moved; otherwise bash is supposed."""
    if lower := re.search(r"^[ \t]*+(#![ \t]*/.*)\n?", script[:body_offset], re.MULTILINE):
        return f"{lower[1]}\n{splice(script, lower.start(), lower.end())}"
    return f"#!/bin/bash\n{script}"


def moved_up(script: str, line: Line, offset: int) -> str:
    return insert_lines(splice(script, line.start, line.end + 1), offset, f"{line.text}\n")
