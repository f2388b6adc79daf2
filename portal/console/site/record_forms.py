"""The forms of what a site has many of: announcements, named sizes, snippets and templates."""

from datetime import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clusters.models import Announcement, Cluster
from core.widgets import SHORT_NAME_ERRORS, CodeEditor
from jobs.composer.fields import MemoryField
from jobs.models import JobTemplate, Size, Snippet
from jobs.submission import script_text
from portal.console.site import parameters
from portal.console.site.forms import RowForm


def moment(label: Any, help_text: Any) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
    return forms.DateTimeField(label=label, help_text=help_text, required=False, widget=widget)


def script(label: Any, help_text: Any = "", *, rows: int, strip: bool = True) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, strip=strip, widget=CodeEditor({"rows": rows}))


class ClusterSelect(forms.Select):
    """Each choice tells the form's editors where to ask about a script for that cluster."""

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"]["data-advice"] = reverse("compose-advice", args=[value.instance.slug])
        return option


def cluster() -> forms.ModelChoiceField:  # type: ignore[type-arg]
    return forms.ModelChoiceField(Cluster.objects.all(), label=_("Cluster"), empty_label=None, widget=ClusterSelect)


class RecordForm(RowForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk is None:
            del self.fields["began_with"]


class AnnouncementForm(RecordForm):
    cluster = forms.ModelChoiceField(
        Cluster.objects.all(), label=_("Cluster"), required=False, empty_label=_("All clusters")
    )
    starts_at = moment(_("Start"), _("Leave it empty to start now."))
    ends_at = moment(_("End"), _("Leave it empty to show it until you delete it."))

    class Meta:
        model = Announcement
        fields = ["text", "cluster", "starts_at", "ends_at", "is_maintenance", "is_public"]
        widgets = {"text": forms.Textarea({"rows": 4})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk is None:
            self.initial["starts_at"] = None
        for name in ("starts_at", "ends_at"):
            self.fields[name].label = f"{self.fields[name].label} ({timezone.get_current_timezone_name()})"

    def clean_starts_at(self) -> datetime:
        start: datetime | None = self.cleaned_data["starts_at"]
        return start or timezone.now().replace(second=0, microsecond=0)


class SizeForm(RecordForm):
    cluster = cluster()
    memory_mib = MemoryField(label=_("Memory"), help_text=_("With its unit, such as 500M or 8G."))

    class Meta:
        model = Size
        fields = ["name", "cluster", "partition", "gpu_type", "gpus", "cpus", "memory_mib", "is_offered"]
        help_texts = {"is_offered": _("People can choose it in the composer.")}


class TemplateForm(RecordForm):
    cluster = cluster()
    script = script(_("Script"), rows=18, strip=False)

    class Meta:
        model = JobTemplate
        fields = ["name", "cluster", "description", "script"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.site_wide = True
        self.initial["script"] = script_text.for_textarea(self.instance.script)


class SnippetForm(RecordForm):
    """It always has the fields for one more parameter than it was sent or has stored."""

    cluster = cluster()
    apply = script(_("Apply"), _("Bash that runs on each node before the job's commands."), rows=6)
    restore = script(_("Restore"), _("Bash that undoes it when the job ends."), rows=4)

    class Meta:
        model = Snippet
        fields = ["title", "slug", "cluster", "description", "apply", "restore"]
        labels = {"title": _("Title"), "slug": _("Short name"), "description": _("Description")}
        help_texts = {"slug": _("It marks the snippet's block in people's scripts.")}
        error_messages = {"slug": SHORT_NAME_ERRORS}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stored = list(self.instance.parameters)
        sent = [number + 1 for number in range(parameters.MOST) if self.data.get(f"p{number}_name")]
        self.count = max(len(self.stored), min(max([len(self.stored), *sent]) + 1, parameters.MOST))
        for number in range(self.count):
            self.fields |= {f"p{number}_{key}": field for key, field in parameters.new_fields().items()}
            self.initial[f"p{number}_type"] = "text"
        for number, parameter in enumerate(self.stored):
            for key, value in parameters.as_typed(parameter).items():
                self.initial[f"p{number}_{key}"] = value

    def parameter_groups(self) -> list[dict[str, forms.BoundField]]:
        return [{key: self[f"p{number}_{key}"] for key in parameters.KEYS} for number in range(self.count)]

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        found = [self._parameter(number) for number in range(self.count)]
        self.instance.parameters = [parameter for parameter in found if parameter]
        return cleaned

    def _parameter(self, number: int) -> parameters.Parameter | None:
        if any(f"p{number}_{key}" in self.errors for key in parameters.KEYS):
            return None
        typed = {key: self.cleaned_data[f"p{number}_{key}"] for key in parameters.KEYS}
        is_stored = number < len(self.stored)
        if is_stored and typed == parameters.as_typed(self.stored[number]):
            return dict(self.stored[number])  # A site file's choices may be numbers.
        if not typed["name"]:
            if not is_stored and (typed["label"] or typed["default"] or typed["choices"]):
                self.add_error(f"p{number}_name", _("Give this parameter a variable."))
            return None
        try:
            return parameters.from_typed(typed)
        except ValidationError as error:
            for key, words in error.message_dict.items():
                self.add_error(f"p{number}_{key}", ValidationError(words))
            return None
