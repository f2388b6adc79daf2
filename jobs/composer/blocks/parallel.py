"""Many tasks at once: sweeps over an array, machine files and MPI."""

import re
import shlex
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _

from clusters.schedulers.scripts import Reading
from jobs.composer.blocks.base import MONO, Block, LineField
from jobs.composer.context import ComposerContext
from jobs.composer.markers import Marked

MAX_SWEEP = 10_000


class Sweep(Block):
    name, title = "sweep", _("Parameter sweep")
    description = _("Runs the job once for each value, as a job array.")
    variable = LineField(
        _("Variable that gets the value"),
        initial="VALUE",
        validators=[RegexValidator(r"\A[A-Za-z_][A-Za-z0-9_]*\Z", _("Use letters, digits and underscores."))],
    )
    values = forms.CharField(
        label=_("Values"), widget=forms.Textarea(MONO | {"rows": 4}), help_text=_("One on each line.")
    )

    def clean_values(self) -> list[str]:
        values = [line.strip() for line in re.split(r"[\r\n]", self.cleaned_data["values"]) if line.strip()]
        if len(values) > MAX_SWEEP:
            raise ValidationError(_("A sweep may have at most %(most)d values.") % {"most": MAX_SWEEP})
        return values

    def write(self, reading: Reading) -> str:
        values = "".join(f"  {shlex.quote(value)}\n" for value in self.cleaned_data["values"])
        index = f"${self.shell.array_index}" if self.indices_for(self.cleaned_data["values"]) else "0"
        choice = f"${{sweep_values[{index}]?}}"
        return f'sweep_values=(\n{values})\nexport {self.cleaned_data["variable"]}="{choice}"\n'

    def to_marker(self) -> dict[str, Any]:
        return {"variable": self.cleaned_data["variable"]}  # The values are read back from the block itself.

    def from_marker(self, marked: Marked) -> dict[str, Any]:
        return super().from_marker(marked) | {"values": "" if marked.is_edited else "\n".join(self.values_in(marked))}

    @staticmethod
    def values_in(marked: Marked) -> list[str]:
        return [value.replace("'\"'\"'", "'") for value in re.findall(r"^  '?(.*?)'?$", marked.body, re.MULTILINE)]

    @staticmethod
    def indices_for(values: list[str]) -> str | None:
        """One value needs no array, and PBS has no array of one."""
        return f"0-{len(values) - 1}" if len(values) > 1 else None

    def also_set(self, reading: Reading) -> dict[str, object]:
        throttle, indices = (
            re.search(r"%\d+", reading.components[0].array or ""),
            self.indices_for(self.cleaned_data["values"]),
        )
        return {"array": indices and f"{indices}{throttle[0] if throttle else ''}"}


class MachineFile(Block):
    name, title = "machine-file", _("Machine file")
    uses_folder = True
    description = _("$MACHINEFILE lists the node of each task, over all components.")

    def write(self, reading: Reading) -> str:
        return (
            f"{self.shell.list_hosts}"
            f'export MACHINEFILE="$PWD/nodes.${self.shell.job_id}"\n'
            'list_hosts >"$MACHINEFILE" || exit\n'
            """at_exit 'rm -f "$MACHINEFILE"'\n"""
        )


class Mpi(Block):
    name, title = "mpi", _("MPI program")
    description = _("Starts it on every task, after your own commands.")
    goes_last = True
    program = LineField(_("Program and arguments"), help_text=_("Such as ./simulate input.dat."))
    launcher = forms.ChoiceField(label=_("MPI launcher"))

    def __init__(self, context: ComposerContext, data: Any = None) -> None:
        super().__init__(context, data)
        names = (self.shell.launcher_name, "mpirun")
        self.fields["launcher"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]

    def write(self, reading: Reading) -> str:
        site = self.context.settings
        if self.cleaned_data["launcher"] == "mpirun":
            words = ["mpirun", site.mpirun_flags, '-np "$(wc -l <"$MACHINEFILE")" -machinefile "$MACHINEFILE"']
        else:
            words = [self.shell.launcher(len(reading.components), site.srun_flags)]
        return " ".join(filter(None, [*words, self.cleaned_data["program"]]))
