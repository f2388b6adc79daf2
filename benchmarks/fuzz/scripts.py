"""What must hold of any job script. Where an input has several parts, NUL divides them, since no script has one."""

from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.http import urlencode

from clusters.schedulers.lines import lines_of
from clusters.schedulers.protocol import Dialect
from clusters.schedulers.scripts import Flavour, Reading, Severity
from jobs.composer import markers, moving
from jobs.composer.blocks import all_blocks
from jobs.composer.checks.messages import describe
from jobs.composer.composition import Composer
from jobs.composer.editor import DraftEditor
from jobs.submission import script_text

NUMBERS = {"time_seconds": 60, "nodes": 1, "cpus_per_task": 1, "memory_mib": 1, "gpus_per_node": 1}
"""Each with the step in which both schedulers keep it."""
TEXTS = ("name", "partition", "account", "stdout", "mail_address")
# The others connect to the cluster.
ACTIONS = ("field", "block", "add-component", "remove-component", "paste")


def parts_of(data: bytes, count: int) -> list[str]:
    return [*data.decode(errors="replace").split("\0"), *[""] * count][:count]


def has_errors(reading: Reading) -> bool:
    return any(problem.severity is Severity.ERROR for problem in reading.problems)


def reading(dialect: Dialect, data: bytes) -> None:
    """Its lines are the script; each problem has a line and words; a fix raises only ValueError."""
    try:
        script = script_text.decode(data)
        script_text.tidy(script)
    except ValidationError:
        return
    assert script_text.encode("\n".join(script[line.start : line.end] for line in lines_of(script))) == data
    found = dialect.read(script, Flavour())
    assert found.components
    for problem in found.problems:
        assert 1 <= problem.line <= script.count("\n") + 1
        assert describe(problem)[0]
    for fix in [problem.fix for problem in found.problems if problem.fix][:3]:
        with suppress(ValueError):
            assert fix() != script


def patching(dialect: Dialect, data: bytes) -> None:
    """In a sound script a field reads back and the commands stay. An option added and removed leaves no trace."""
    name, text, script = parts_of(data, 3)
    flavour, value = Flavour(), _value(name, text)
    before = dialect.read(script, flavour)
    if not value:
        return
    index = len(before.components) - 1
    try:
        patched = dialect.set_field(script, index, name, value, flavour)
        cleared = dialect.set_field(patched, index, name, None, flavour)
    except ValueError:
        return
    # Slurm lets a #PBS line override its own, and the composer refuses to patch beneath one.
    if has_errors(before) or any(problem.code == "foreign_directive" for problem in before.problems):
        return
    after = dialect.read(patched, flavour)
    old, new = before.components[index], after.components[index]
    assert ((name == "name" and new.title) or getattr(new, name)) == value
    assert patched[after.body_offset :] == script[before.body_offset :]
    assert all(getattr(new, other) == getattr(old, other) for other in TEXTS if other != name)
    if name in TEXTS[1:] and getattr(old, name) is None and script.endswith("\n"):
        assert cleared == script


def _value(name: str, text: str) -> Any:
    """As the form would give it."""
    if name in NUMBERS:
        return sum(text.encode()[:100]) * NUMBERS[name]
    return " ".join(text.split())[:200] if name in TEXTS else None


def translation(composer: Composer, source: Dialect, data: bytes) -> None:
    """It is refused in words, or the result can be read."""
    with suppress(ValueError, ValidationError):
        moved = moving.convert(composer, parts_of(data, 1)[0], source)
        assert moved.startswith("#!")
        assert composer.context.read(moved).components


def blocks(composer: Composer, data: bytes) -> None:
    """A block is found again, unedited and with its settings, and writing it twice changes nothing."""
    name, text, script = parts_of(data, 3)
    if name not in composer.blocks:
        return
    block = all_blocks(composer.context, _filled(composer, name, text))[name]
    try:
        written = composer.set_block(script, block)
    except (ValueError, ValidationError):
        return
    if len(markers.find(written)) == markers.MAX_BLOCKS:
        return
    marked = composer.find(written, name)
    assert marked
    assert not marked.is_edited
    assert marked.settings == block.to_marker()
    if name == "sweep":
        assert block.from_marker(marked)["values"].split("\n") == block.cleaned_data["values"]
    assert composer.set_block(written, block) == written


def _filled(composer: Composer, name: str, text: str) -> dict[str, Any]:
    fixed = {"variable": "VALUE", "launcher": "mpirun"}
    fields = composer.blocks[name].fields if name in composer.blocks else {}
    return {f"{name}-{key}": fixed.get(key) or field.initial or text for key, field in fields.items()}


def editing(composer: Composer, data: bytes) -> None:
    """Whatever the page posts is answered, and what is refused leaves the script as it was."""
    action, target, text, script = parts_of(data, 4)
    posted = {target: text, f"use-{target}": text[:1], **_filled(composer, target, text), "script": script}
    form = QueryDict(urlencode(posted | {"component": 1}))
    editor = DraftEditor.posted(composer, form)
    before = editor.draft.script
    if action not in ACTIONS:
        action, target = "fix", next((problem["key"] for problem in editor.problems() if problem["fix"]), "")
    editor.act(action, target, form, None)
    assert editor.state()["script"] == before or not editor.errors
    assert all(problem["message"] for problem in editor.problems())
