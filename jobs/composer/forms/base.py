import re
from typing import Any, ClassVar

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from clusters.schedulers.scripts import Component
from jobs.composer.checks import dependencies
from jobs.composer.context import ComposerContext
from jobs.composer.fields import TimeField, choice, count, line


class DirectiveForm(forms.Form):
    """Most fields are named as in Component. Only the one that was changed is ever cleaned."""

    cores_field: ClassVar[str]
    """The one that gives a job of one task its cores."""
    main_fields: ClassVar[tuple[str, ...]]
    more_fields: ClassVar[tuple[str, ...]]
    output_fields: ClassVar[tuple[str, ...]]

    name = line(_("Job name"), widget=forms.TextInput(), max_length=200)
    size = choice(_("Size"))
    time_seconds = TimeField(
        label=_("Time limit"),
        required=False,
        help_text=_("Also called walltime: the job is stopped after this long. Such as 30m or 2h."),
    )
    array = line(
        _("Array indices"),
        _("A job array runs the script once for each index, as separate tasks. Such as 1-100, or 0-20:5."),
    )
    throttle = count(_("Maximum tasks at once"))
    after_jobs = forms.MultipleChoiceField(
        label=_("Start after these jobs"), required=False, widget=forms.SelectMultiple({"size": 4})
    )
    after = forms.ChoiceField(label=_("If those jobs"), choices=dependencies.KINDS)

    def __init__(self, context: ComposerContext, component: Component) -> None:
        super().__init__(use_required_attribute=False)
        self.context, self.component = context, component
        for name, choices in self.choices().items():
            self.fields[name].choices = choices  # type: ignore[attr-defined]

    def layout(self) -> dict[str, list[forms.BoundField]]:
        groups = {"main": self.main_fields, "more": self.more_fields, "output": self.output_fields}
        return {group: [self[name] for name in names] for group, names in groups.items()}

    def offered(self) -> dict[str, tuple[Any, list[str]]]:
        """For each list: the label of its blank choice, and only what this person may use."""
        return {
            "partition": (_("Default"), [offer.name for offer in self.context.open_offers]),
            "size": ("", list(self.context.sizes)),
        }

    def choices(self) -> dict[str, list[tuple[str, str]]]:
        choices = {
            name: [("", str(blank)), *((v, v) for v in values if v)] for name, (blank, values) in self.offered().items()
        }
        jobs = [(job.scheduler_id, f"{job.scheduler_id} {job}"[:60]) for job in self.context.queued_jobs]
        return choices | {"after_jobs": jobs}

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
            listed = [job.scheduler_id for job in self.context.queued_jobs]
            picked = [job_id for job_id in data.getlist("after_jobs") if job_id in listed]
            return {"dependency": dependencies.repick(self.component.dependency, clean("after"), picked, listed)}
        return {name: clean(name)}

    def _array(self) -> tuple[str | None, int | None]:
        array = self.component.array or ""
        throttle = re.search(r"%(\d{1,9})", array)
        return re.sub(r"%\d+", "", array) or None, int(throttle[1]) if throttle else None
