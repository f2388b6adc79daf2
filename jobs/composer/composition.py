"""The changes that the form makes to a script. Each takes the whole script and returns it."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.schedulers.scripts import Component, insert_lines, splice
from jobs.composer import markers
from jobs.composer.blocks import ExitRecord, WorkFolder, all_blocks
from jobs.composer.blocks.base import Block
from jobs.composer.blocks.helpers import GUARD, helpers
from jobs.composer.blocks.parallel import MachineFile, Mpi, Sweep
from jobs.composer.blocks.staging import FUNCTIONS, REPLACED, Staging
from jobs.composer.context import ComposerContext
from jobs.composer.markers import Marked
from jobs.models import Size

SIZE = "size"
GPU_FIELDS = ("gpus_per_node", "gpus", "gpus_per_task", "gpus_per_socket")
CORE_FIELDS = ("cpus_per_task", "cpus_per_gpu")
MEMORY_FIELDS = ("memory_mib", "memory_per_cpu_mib", "memory_per_gpu_mib")


class Composer:
    def __init__(self, context: ComposerContext) -> None:
        self.context, self.blocks = context, all_blocks(context)
        self.helpers = helpers(context.dialect.job_shell)

    def adopt(self, script: str) -> str:
        """What a script that was written elsewhere gains: today's blocks, its sizes, and an exit record if needed."""
        script = self._up_to_date(script)
        if not self.context.cluster.keeps_history and is_bash(script) and not self.find(script, ExitRecord.name):
            script = self.set_block(script, ExitRecord(self.context, {}))
        return self.resized(script)

    def for_this_version(self, script: str) -> str:
        """Without what the portal itself writes, and this scheduler is too old for."""
        while fix := next((p.fix for p in self.context.read(script).problems if p.code == "pbs_too_old"), None):
            script = fix()
        return script

    # Directives

    def set_fields(self, script: str, index: int, fields: Mapping[str, Any]) -> str:
        """A partition brings its account with it, and a size makes way for what it sets."""

        def patch(script: str) -> str:
            values = dict(fields)
            size = self.context.sizes.get(values.get("size") or "")
            if size:
                values = dict.fromkeys(("partition", *GPU_FIELDS, *CORE_FIELDS, *MEMORY_FIELDS)) | values
            if offer := self.context.offers.get(size.partition if size else values.get("partition") or ""):
                account = self.context.account_of(self.context.read(script).components[index])
                if any(offer.accounts) and account not in offer.accounts:
                    values["account"] = offer.account or None
            for name, value in values.items():
                script = self.context.set_field(script, index, name, value)
            return script

        asked = self.context.read(script).components[index]
        lines = script.split("\n")
        setting = [lines[asked.lines[name] - 1] for name in fields if name in asked.lines]
        if any(line.startswith("#PBS") and not line.startswith(self.context.dialect.marker) for line in setting):
            raise ValidationError(_("A #PBS line sets this, and would override it. Comment those lines out first."))
        if "size" in fields:
            self._require_unedited(script, SIZE)
        # The count and the model share a directive, so the half that is not changed is taken over from the size.
        if asked.size and (fields.get("gpus_per_node") or "gpu_type" in fields):
            fields = {"gpus_per_node": asked.gpus_per_node, "gpu_type": asked.gpu_type, **fields}
        return self.resized(script, patch, renew="size" in fields)

    def add_component(self, script: str) -> str:
        script = self.resized(script, lambda text: self.context.dialect.add_component(text, self.context.flavour))
        return self._refreshed(script, Mpi.name)

    def remove_component(self, script: str, index: int) -> str:
        script = self.resized(
            script, lambda text: self.context.dialect.remove_component(text, index, self.context.flavour)
        )
        return self._refreshed(script, Mpi.name)

    def resized(self, script: str, change: Callable[[str], str] = str, *, renew: bool = False) -> str:
        """Make a change with the size blocks out of the way, then write them again for what the script leaves open.

        A block that no size line calls for is the person's own directives now, and goes only when sizes are renewed.
        """
        blocks = [(marked, str(marked.settings.get("name"))) for marked in markers.find(script) if marked.name == SIZE]
        wanted = {part.size for part in self.context.read(script).components if part.size in self.context.sizes}
        renew = renew or not wanted <= {name for _marked, name in blocks}
        kept = {name for marked, name in blocks if marked.is_edited}
        for marked, name in reversed(blocks):
            if not marked.is_edited and (renew or name in wanted):
                script = splice(script, marked.start, marked.end)
        script = change(script)
        for component in reversed(self.context.read(script).components):
            if (size := self.context.sizes.get(component.size or "")) and size.name not in kept:
                offset = sum(len(line) + 1 for line in script.split("\n")[: component.lines["size"]])
                block = markers.wrap(SIZE, {"name": size.name}, self._size_directives(size, component))
                script = insert_lines(script, min(offset, len(script)), block)
        return script

    def _size_directives(self, size: Size, asked: Component) -> str:
        def is_open(*names: str) -> bool:
            return all(getattr(asked, name) is None for name in names)

        tasks_per_node = asked.tasks_per_node or -(-(asked.tasks or 1) // (asked.nodes or 1))
        values = {
            "partition": is_open("partition") and size.partition,
            "gpus_per_node": is_open(*GPU_FIELDS) and size.gpus,
            "gpu_type": is_open(*GPU_FIELDS) and size.gpus and size.gpu_type,
            "cpus_per_task": is_open(*CORE_FIELDS) and max(size.cpus // tasks_per_node, 1),
            "memory_mib": is_open(*MEMORY_FIELDS) and size.memory_mib,
        }
        directives = ""
        for name, value in values.items():
            directives = self.context.set_field(directives, 0, name, value) if value else directives
        return directives

    # Blocks

    def find(self, script: str, name: str) -> Marked | None:
        return next((marked for marked in markers.find(script) if marked.name == name), None)

    def set_block(self, script: str, block: Block) -> str:
        """Raises ValidationError if the form is not valid, or if the script's block has been edited."""
        self._require_unedited(script, block.name)
        if not block.is_valid():
            raise ValidationError({block.add_prefix(name): errors for name, errors in block.errors.as_data().items()})
        reading = self.context.read(script)
        body = block.write(reading)
        script = self._put(script, block.name, markers.wrap(block.name, block.to_marker(), body))
        if fields := block.also_set(reading):
            script = self.set_fields(script, 0, fields)
        if "$MACHINEFILE" in body and not self.find(script, MachineFile.name):
            script = self.set_block(script, MachineFile(self.context, {}))
        if block.uses_folder:
            script = self.in_folder(script)
        return self.with_helpers(script)

    def in_folder(self, script: str) -> str:
        """Have the job start in the folder that it is submitted from, if the scheduler does not see to that."""
        is_needed = WorkFolder.name in self.blocks and not self.find(script, WorkFolder.name)
        return self.set_block(script, WorkFolder(self.context, {})) if is_needed else script

    def remove_block(self, script: str, name: str) -> str:
        self._require_unedited(script, name)
        if name == MachineFile.name and (mpi := self.find(script, Mpi.name)) and "$MACHINEFILE" in mpi.body:
            raise ValidationError({f"use-{name}": _("mpirun needs the machine file.")})
        if name == Sweep.name and self.find(script, name):
            script = self.set_fields(script, 0, {"array": None})
        return self.with_helpers(self._without(script, name))

    def _require_unedited(self, script: str, name: str) -> None:
        if (marked := self.find(script, name)) and marked.is_edited:
            raise ValidationError(_("You have edited this block in the script, so the form leaves it alone."))

    def _refreshed(self, script: str, name: str) -> str:
        marked = self.find(script, name)
        return self.rewritten(script, marked) if marked and not marked.is_edited else script

    def rewritten(self, script: str, marked: Marked) -> str:
        """With this block written again from its settings, over any edits."""
        block = self.blocks[marked.name]
        data = {block.add_prefix(field): value for field, value in block.from_marker(marked).items()}
        note = REPLACED if marked.name == Staging.name and Staging.is_outdated(marked) else ""
        script = splice(script, marked.start, marked.end, note + markers.wrap(marked.name, {}, ""))
        return self.set_block(script, all_blocks(self.context, data)[marked.name])

    def _up_to_date(self, script: str) -> str:
        """A script keeps its blocks as they were when it was saved, perhaps on another cluster."""
        marked = self.find(script, Staging.name)
        if marked and not marked.is_edited and not Staging(self.context).is_current(marked):
            with suppress(ValidationError):  # The checks then say what is wrong with it.
                return self.rewritten(script, marked)
        return self.with_helpers(script) if self.find(script, "at-exit") else script

    def with_helpers(self, script: str) -> str:
        """With today's text of each one that is called, and without the others."""
        for name, (use, text) in reversed(self.helpers.items()):
            marked = self.find(script, name)
            callers = self._without(script, name) if marked else "".join(block.body for block in markers.find(script))
            if not re.search(use, callers):
                script = callers if marked and not marked.is_edited else script
            elif not marked or not (marked.is_edited or marked.body == text):
                script = self.with_helper(script, name)
        return script

    def with_helper(self, script: str, name: str) -> str:
        return self._put(script, name, markers.wrap(name, {}, self.helpers[name][1]))

    def _put(self, script: str, name: str, text: str) -> str:
        """In its old place, or else in order among the others, after a blank line."""
        if marked := self.find(script, name):
            return splice(script, marked.start, marked.end, text)
        first = [other for other, block in self.blocks.items() if not block.goes_last]
        order = [SIZE, *(helper for helper in self.helpers if helper not in (GUARD, FUNCTIONS)), *first, GUARD]
        if name not in order:
            functions = self.find(script, FUNCTIONS)
            if functions and not script[functions.end :].strip():
                return insert_lines(script, functions.start, f"{text}\n")
            return insert_lines(script, len(script), f"\n{text}")
        earlier = [marked.end for marked in markers.find(script) if marked.name in order[: order.index(name)]]
        return insert_lines(script, max([self.context.read(script).header_end, *earlier]), f"\n{text}")

    def _without(self, script: str, name: str) -> str:
        if not (marked := self.find(script, name)):
            return script
        return markers.remove(script, marked)


def is_bash(script: str) -> bool:
    return bool(re.match(r"#![^\n]{0,200}\bbash\b", script))
