"""Changes one directive, in the spelling that the script already uses."""

import re
from typing import Any

from clusters.schedulers.lines import SPACE, Line, Word, without_lines
from clusters.schedulers.scripts import MAX_REMOVED, Flavour, insert_lines, splice
from clusters.schedulers.slurm.script import values
from clusters.schedulers.slurm.script.fields import FIELDS, GPU_OPTIONS, RESOURCE_LISTS, gpus_in
from clusters.schedulers.slurm.script.header import MAGIC, Directive, Header
from clusters.schedulers.slurm.script.words import quote

FLAG = object()


def with_value(script: str, directive: Directive, value: str) -> str:
    if word := directive.value_word:
        return splice(script, word.start, word.end, quote(value))
    return splice(script, directive.word.start, directive.word.end, directive.prefix + quote(value))


def without(script: str, directive: Directive) -> str:
    """A line left with nothing on it goes too; one with a comment stays."""
    if directive.value_word:
        script = _without_word(script, directive.value_word)
    if len(directive.prefix) > 2 and not directive.prefix.startswith("--"):
        return splice(script, directive.word.start, directive.word.end, directive.prefix[:-1])
    return _without_word(script, directive.word)


def _without_word(script: str, word: Word) -> str:
    start = word.line.start
    before = script[start : word.start].rstrip(SPACE)
    end = script.find("\n", word.end) + 1 or len(script)
    if MAGIC.fullmatch(before):
        if not script[word.end : end].strip():
            return splice(script, start, end)
        return splice(script, word.start, end, script[word.end : end].lstrip(SPACE))
    return splice(script, start + len(before), word.end)


class Editor:
    """One component of one script. Each method returns the whole script, changed."""

    def __init__(self, script: str, index: int, flavour: Flavour) -> None:
        self.script, self.index, self.flavour = script, index, flavour
        self.header = Header(script, flavour)
        self.section = self.header.sections[index]

    def set_field(self, name: str, value: Any) -> str:
        """None removes it. Raises ValueError for text that a directive cannot hold."""
        if name == "size":
            return self._set_size(value)
        if name == "exclusive":
            return self.set_option("exclusive", FLAG if value else None)
        if name == "gpu_type":
            return self._set_gpu_type(value or "")
        if name in GPU_OPTIONS.values():
            return self._set_gpu_count(name, value)
        if name == "nodes" and value and (given := self._given("nodes")):
            most = re.fullmatch(r"\d+-(\d{1,9})", given[-1].value)
            value = f"{value}-{most[1]}" if most and int(most[1]) > value else value
        if name == "cpus_per_task" and (given := self._given("tres-per-task")) and values.cpus_among(given[-1].value):
            return self._set_cpus_among(given[-1].value, value)
        field = FIELDS[name]
        return self.set_option(field.option, None if value is None else field.write(value))

    def _given(self, option: str) -> list[Directive]:
        return [directive for directive in self.section.directives if directive.name == option]

    def set_option(self, option: str, value: object) -> str:
        """By its full name. None removes it, and FLAG gives it without a value."""
        given, script = self._given(option), self.script
        if value is None:
            # Every one, or an earlier one would take effect. From the end, so that the places stay true.
            if len(given) > MAX_REMOVED:
                raise ValueError(f"--{option} is given too many times to remove.")
            for directive in reversed(given):
                script = without(script, directive)
            return script
        if given:
            return script if value is FLAG else with_value(script, given[-1], str(value))
        text = "" if value is FLAG else f"={quote(str(value))}"
        offset = self.section.unfinished.start if self.section.unfinished else self.header.end_of(self.index)
        return insert_lines(script, offset, f"#SBATCH --{option}{text}\n")

    def _set_cpus_among(self, resources: str, count: int | None) -> str:
        """sbatch refuses a --cpus-per-task that differs from the cores in --tres-per-task."""
        editor = Editor(self.set_option("cpus-per-task", None), self.index, self.flavour)
        entries = values.CPUS.sub(f"cpu={count}" if count else "", resources).split(",")
        return editor.set_option("tres-per-task", ",".join(filter(None, entries)) or None)

    def _set_size(self, name: str | None) -> str:
        if not self.section.size:
            return (
                insert_lines(self.script, self.header.end_of(self.index), f"#YBATCH -r {name}\n")
                if name
                else self.script
            )
        line, match = self.section.size
        if name:
            return splice(self.script, line.start + match.start(1), line.start + match.end(1), name)
        return splice(self.script, line.start, line.end + 1)

    def _gpu_requests(self) -> dict[str, list[tuple[str, int]]]:
        requests = {}
        for option in GPU_OPTIONS:
            try:
                if (given := self._given(option)) and (gpus := gpus_in(option, given[-1].value)):
                    requests[option] = gpus
            except ValueError:
                requests[option] = [("", 1)]
        return requests

    def _set_gpu_count(self, field: str, count: int | None) -> str:
        requests = self._gpu_requests()
        options = [option for option, counted_as in GPU_OPTIONS.items() if counted_as == field]
        in_use = [option for option in options if option in requests] or options[:1]
        model = next((gpus[0][0] for gpus in requests.values()), "")
        editor = self
        for option in in_use:
            editor = editor._set_gpus(option, requests[option][0][0] if option in requests else model, count)
        return editor.script

    def _set_gpu_type(self, model: str) -> str:
        editor = self
        for option, gpus in (self._gpu_requests() or ({"gres": [("", 1)]} if model else {})).items():
            editor = editor._set_gpus(option, model, sum(count for _model, count in gpus))
        return editor.script

    def _set_gpus(self, option: str, model: str, count: int | None) -> "Editor":
        spec = f"{model}:{count}" if model else str(count)
        entries = [spec] if count else []
        if option in RESOURCE_LISTS:
            listed = given[-1].value.split(",") if (given := self._given(option)) else []
            others = [
                entry for entry in listed if entry.lower() not in ("", "none") and not values.is_gpu_resource(entry)
            ]
            entries = [f"{'gpu' if option == 'gres' else 'gres/gpu'}:{entry}" for entry in entries] + others
        return Editor(self.set_option(option, ",".join(entries) or None), self.index, self.flavour)


def set_field(script: str, index: int, name: str, value: Any, flavour: Flavour) -> str:
    return Editor(script, index, flavour).set_field(name, value)


def add_component(script: str, flavour: Flavour) -> str:
    return insert_lines(script, Header(script, flavour).end_of(-1), "#SBATCH hetjob\n")


def remove_component(script: str, index: int, flavour: Flavour) -> str:
    """Any but the first. Comments among its directives stay."""
    return without_lines(script, Header(script, flavour).sections[index].lines, _comment_on)


def without_directives(script: str) -> str:
    sections = Header(script, Flavour()).sections
    return without_lines(script, [line for section in sections for line in section.lines], _comment_on)


def _comment_on(line: Line) -> str:
    comment = re.search(r"\s#( [^\"']*)$", line.text[-500:])
    return f"#{comment[1]}\n" if comment else ""
