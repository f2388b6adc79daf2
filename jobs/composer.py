"""The form that writes a job script."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from clusters.capacity import Offer, offers
from clusters.models import Login
from clusters.schedulers.values import JobRequest
from clusters.templatetags.clusters import duration, gib
from jobs import exit_record
from jobs.submission import check_script_size

STARTER = 'echo "Hello from $(whoami) on $(hostname), in $PWD"\n'
ANY_GPU = ""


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


def _count(label: Any, minimum: int = 1, help_text: Any = "") -> forms.IntegerField:
    return forms.IntegerField(label=label, required=False, min_value=minimum, max_value=1_000_000, help_text=help_text)


class ComposerForm(forms.Form):
    name = forms.CharField(label=_("Job name"), max_length=200, initial="my-job")
    partition = forms.ChoiceField(label=_("Partition"))
    time = TimeField(label=_("Time limit"), required=False, initial="10m", help_text=_("Such as 30m, 2h or 1d."))
    nodes = _count(_("Nodes"))
    tasks = _count(_("Tasks"), help_text=_("More than one only for MPI."))
    cpus_per_task = _count(_("Cores per task"))
    memory = MemoryField(label=_("Memory per node"), required=False, help_text=_("Such as 8G."))
    gpus = _count(_("GPUs per node"), minimum=0)
    gpu_type = forms.ChoiceField(label=_("GPU model"), required=False)
    commands = forms.CharField(
        label=_("Commands"),
        initial=STARTER,
        strip=False,
        widget=forms.Textarea({"rows": 8, "class": "mono", "spellcheck": "false"}),
        help_text=_("Run by bash, as you would type them."),
    )
    directory = forms.CharField(
        label=_("Folder"),
        required=False,
        initial="~",
        max_length=1024,
        widget=forms.TextInput({"class": "mono", "spellcheck": "false", "autocapitalize": "none"}),
        help_text=_("The job starts here and writes its output here. ~ is your home."),
    )
    make_directory = forms.BooleanField(label=_("Create the folder if it does not exist"), required=False)

    def __init__(self, login: Login, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.cluster = login.cluster
        self.offers = offers(login.cluster, login.user)
        self.usable = {offer.name: offer for offer in self.offers if offer.is_open}
        models = sorted({model for offer in self.usable.values() for model in offer.capacity.gpus} - {ANY_GPU})
        self._set_choices("partition", [(name, name) for name in self.usable])
        self._set_choices("gpu_type", [(ANY_GPU, _("Any")), *((model, model) for model in models)])
        self.fields["partition"].initial = next(iter(self.usable), None)
        self.fields["partition"].error_messages["invalid_choice"] = _(
            "There is no partition “%(value)s” that you may use. Choose one from the list."
        )

    def _set_choices(self, name: str, choices: list[tuple[str, Any]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if re.search(r"[\x00-\x1f\x7f]", name):
            raise ValidationError(_("A job's name must be one line."))
        return name

    def clean_commands(self) -> str:
        # A browser sends every line end as CRLF, whatever was typed.
        commands: str = self.cleaned_data["commands"].replace("\r\n", "\n")
        if not commands.strip():
            raise ValidationError(_("Write at least one command."))
        check_script_size(commands)
        return commands

    def clean(self) -> dict[str, Any] | None:
        if offer := self.usable.get(self.cleaned_data.get("partition", "")):
            self._check_fit(offer)
        return super().clean()

    def _check_fit(self, offer: Offer) -> None:
        """The limits that the snapshot knows. The scheduler checks the rest."""
        data, nodes, limit = self.cleaned_data, offer.capacity.nodes, offer.partition.max_seconds
        if limit and (data.get("time") or 0) > limit:
            self._refuse("time", _("%(partition)s allows at most %(most)s."), offer, duration(limit))
        if not nodes:
            return  # Its nodes are made on demand.
        model = data.get("gpu_type")
        most = {
            "nodes": min(len(nodes), offer.partition.max_nodes or len(nodes)),
            "cpus_per_task": max(node.cpus for node in nodes),
            "memory": max(node.memory_mib for node in nodes),
            "gpus": max(node.gpus.get(model, 0) if model else sum(node.gpus.values()) for node in nodes),
        }
        for field, number in most.items():
            if (data.get(field) or 0) <= number:
                continue
            if number:
                shown = f"{gib(number)}G" if field == "memory" else number
                self._refuse(field, _("%(partition)s allows at most %(most)s."), offer, shown)
            else:
                self._refuse(field, _("%(partition)s has no such GPUs. Choose another partition."), offer, 0)

    def _refuse(self, field: str, message: Any, offer: Offer, most: object) -> None:
        self.add_error(field, message % {"partition": offer.name, "most": most})

    def script(self) -> str:
        """From the fields that are valid, so that the preview works while one is half typed."""
        data = self.cleaned_data
        offer = self.usable.get(data.get("partition", ""))
        request = JobRequest(
            name=data.get("name", ""),
            partition=offer.name if offer else "",
            account=offer.account if offer else "",
            time_seconds=data.get("time"),
            nodes=data.get("nodes"),
            tasks=data.get("tasks"),
            cpus_per_task=data.get("cpus_per_task"),
            memory_mib=data.get("memory"),
            gpus_per_node=data.get("gpus"),
            gpu_type=data.get("gpu_type", ""),
        )
        parts = ["#!/bin/bash\n" + self.cluster.dialect.header(request)]
        if not self.cluster.keeps_history:
            parts.append(exit_record.block(self.cluster.dialect))
        return "\n".join([*parts, data.get("commands", "").rstrip("\n") + "\n"])
