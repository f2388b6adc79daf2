"""The form's view of one component's directives."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from clusters.schedulers.scripts import Component
from jobs.composer import dependencies
from jobs.composer.blocks.base import LineField
from jobs.composer.workbench import Workbench


class TimeField(forms.CharField):
    """Gives seconds. "1:30" is refused: people mean hours and minutes by it, and Slurm minutes and seconds."""

    CLOCK = re.compile(r"(?:(\d{1,4})-)?(\d{1,5}):(\d\d):(\d\d)", re.ASCII)
    UNITS = re.compile(r"(?:(\d{1,4})d)?(?:(\d{1,5})h)?(?:(\d{1,7})(?:m|min)?)?()", re.ASCII)

    def clean(self, value: Any) -> int | None:
        text = "".join(super().clean(value).lower().split())
        if not text:
            return None
        match = self.CLOCK.fullmatch(text) or self.UNITS.fullmatch(text)
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups()) if match else (0, 0, 0, 0)
        if total := ((days * 24 + hours) * 60 + minutes) * 60 + seconds:
            return total
        raise ValidationError(_("Write a time such as 30m, 2h, 1d 12h or 01:30:00."))

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, int):
            return value
        parts = {"d": value // 86400, "h": value // 3600 % 24, "m": value // 60 % 60}
        return " ".join(f"{number}{unit}" for unit, number in parts.items() if number) or _("No limit")


class MemoryField(forms.CharField):
    """Gives MiB. A bare number is refused, since 16 would be 16 MB to the scheduler."""

    SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([MGT])(?:i?B)?", re.IGNORECASE | re.ASCII)

    def clean(self, value: Any) -> int | None:
        if not (text := super().clean(value)):
            return None
        match = self.SIZE.fullmatch(text)
        if match and (mib := round(float(match[1]) * 1024 ** "MGT".index(match[2].upper()))):
            return int(mib)
        raise ValidationError(_("Write a size with its unit, such as 500M or 8G."))

    def prepare_value(self, value: Any) -> Any:
        return show_memory(value) if isinstance(value, int) else value


def show_memory(mib: int) -> str:
    return f"{mib}M" if mib % 1024 else f"{mib // 1024}G" if mib else str(_("All"))


def _count(label: Any, help_text: Any = "") -> forms.IntegerField:
    return forms.IntegerField(label=label, required=False, min_value=0, max_value=10**6, help_text=help_text)


def _line(label: Any, help_text: Any = "", **kwargs: Any) -> LineField:
    return LineField(label, required=False, help_text=help_text, **{"max_length": 1000} | kwargs)


def _choice(label: Any) -> forms.ChoiceField:
    message = _("“%(value)s” is not one that you may use here. Choose one from the list.")
    return forms.ChoiceField(label=label, required=False, error_messages={"invalid_choice": message})


class DirectiveForm(forms.Form):
    """Most fields are named as in Component. Only the one that was changed is ever cleaned."""

    name = _line(_("Job name"), widget=forms.TextInput(), max_length=200)
    partition = _choice(_("Partition"))
    account = _choice(_("Account"))
    qos = _choice(_("QOS"))
    reservation = _choice(_("Reservation"))
    size = _choice(_("Size"))
    time_seconds = TimeField(label=_("Time limit"), required=False, help_text=_("Such as 30m or 2h."))
    nodes = _count(_("Nodes"))
    tasks = _count(_("Tasks"), _("Over one only for MPI."))
    tasks_per_node = _count(_("Tasks per node"))
    cpus_per_task = _count(_("Cores per task"))
    memory_mib = MemoryField(label=_("Memory per node"), required=False, help_text=_("Such as 8G."))
    memory_per_cpu_mib = MemoryField(label=_("Memory per core"), required=False)
    gpus_per_node = _count(_("GPUs per node"))
    gpu_type = _choice(_("GPU model"))
    gpus = _count(_("GPUs in all"))
    gpus_per_task = _count(_("GPUs per task"))
    constraint = _line(
        _("Node features"), _("Join with & for all, or | for any."), widget=forms.TextInput({"list": "features"})
    )
    node_list = _line(_("Only these nodes"))
    exclude = _line(_("Not these nodes"))
    exclusive = forms.BooleanField(label=_("Keep whole nodes to this job"), required=False)
    stdout = _line(_("Output file"), _("%j is the job's id, and %x its name. Default: slurm-%j.out."))
    stderr = _line(_("Error file"), _("Default: the output file."))
    directory = _line(_("Working directory"), _("Default: the folder that the job is submitted from."))
    array = _line(_("Array indices"), _("Such as 1-100, or 0-20:5."))
    throttle = _count(_("At most at once"))
    after_jobs = forms.MultipleChoiceField(
        label=_("Start after"), required=False, widget=forms.SelectMultiple({"size": 4})
    )
    after = forms.ChoiceField(label=_("If they"), choices=dependencies.KINDS)

    def __init__(self, bench: Workbench, component: Component) -> None:
        super().__init__(use_required_attribute=False)
        self.bench, self.component = bench, component
        for name, choices in self.choices().items():
            self.fields[name].choices = choices  # type: ignore[attr-defined]

    def choices(self) -> dict[str, list[tuple[str, str]]]:
        """Only what this person may use, with this partition and account."""
        bench, component, default = self.bench, self.component, str(_("Default"))
        offer = bench.offer_for(component)
        names = {
            "partition": (default, [offer.name for offer in bench.open_offers]),
            "account": (default, offer.accounts if offer else []),
            "qos": (default, bench.qos_choices(component)),
            "reservation": (str(_("None")), bench.reservation_choices(component)),
            "gpu_type": (str(_("Any")), sorted(offer.capacity.gpus) if offer else []),
            "size": ("", list(bench.sizes)),
        }
        choices = {name: [("", blank), *((v, v) for v in values if v)] for name, (blank, values) in names.items()}
        return choices | {
            "after_jobs": [(job.scheduler_id, f"{job.scheduler_id} {job}"[:60]) for job in bench.queued_jobs]
        }

    def values(self) -> dict[str, Any]:
        indices, throttle = self._array()
        kind, ids, _rest = dependencies.split(self.component.dependency)
        known = vars(self.component) | {"array": indices, "throttle": throttle, "after": kind, "after_jobs": ids}
        return {
            name: "" if known[name] is None else field.prepare_value(known[name]) for name, field in self.fields.items()
        }

    def change(self, name: str, data: Any) -> dict[str, Any]:
        """What editing this field does to the Component. Raises ValidationError."""

        def clean(name: str) -> Any:
            field = self.fields[name]
            return field.clean(field.widget.value_from_datadict(data, {}, name)) or None

        if name in ("array", "throttle"):
            indices, throttle = self._array()
            if name == "array":
                indices = clean(name)
            if name == "throttle" or (indices and not throttle):
                throttle = clean("throttle")
            if throttle and not indices and name == "throttle":
                raise ValidationError(_("Give the array's indices first."))
            return {"array": f"{indices}%{throttle}" if indices and throttle and "%" not in indices else indices}
        if name in ("after", "after_jobs"):
            listed = [job.scheduler_id for job in self.bench.queued_jobs]
            picked = [job_id for job_id in data.getlist("after_jobs") if job_id in listed]
            return {"dependency": dependencies.repick(self.component.dependency, clean("after"), picked, listed)}
        return {name: clean(name)}

    def _array(self) -> tuple[str | None, int | None]:
        array = self.component.array or ""
        throttle = re.search(r"%(\d{1,9})", array)
        return re.sub(r"%\d+", "", array) or None, int(throttle[1]) if throttle else None
