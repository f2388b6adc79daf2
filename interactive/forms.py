import uuid
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext_lazy as _

from interactive.catalog import App
from interactive.launching import Environment, Launch, Resources
from interactive.models import Session
from jobs.composer import sizes
from jobs.composer.blocks.base import LineField
from jobs.composer.context import ComposerContext
from jobs.composer.fields import MemoryField, TimeField, choice, count, line
from jobs.models import JobSettings


class KeyedForm(forms.Form):
    """Its key makes sending it twice the same as sending it once."""

    key = forms.UUIDField(initial=uuid.uuid4, widget=forms.HiddenInput)


class TerminalForm(KeyedForm):
    folder = forms.CharField(required=False, strip=False, max_length=4096, widget=forms.HiddenInput)
    job = forms.UUIDField(required=False, widget=forms.HiddenInput)


class ReasonForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=300, help_text=_("Its owner is told by e-mail."))


class LaunchForm(KeyedForm):
    size = choice(_("Size"))
    seconds = TimeField(label=_("Time limit"), help_text=_("The session ends after this long. Such as 30m or 2h."))
    folder = LineField(_("Folder"), help_text=_("The app starts there."), max_length=1000, strip=False)
    environment = forms.ChoiceField(label=_("Environment"), required=False, choices=Environment.choices)
    environment_name = line(
        _("Its name or path"), _("The modules to load, the environment's name or folder, or the container's image.")
    )
    partition = choice(_("Partition"))
    account = line(_("Account"))
    cpus = count(_("Cores"))
    memory_mib = MemoryField(label=_("Memory"), required=False, help_text=_("Such as 8G."))
    gpus = count(_("GPUs"))

    own_resources = ("partition", "cpus", "memory_mib", "gpus", "account")

    def __init__(self, data: Any, context: ComposerContext, app: App, site: JobSettings) -> None:
        self.app, self.context = app, context
        self.offers = [one for one in context.open_offers if one.name in (site.session_partitions or [one.name])]
        partitions = {offer.name for offer in self.offers}
        self.cards = [card for card in sizes.cards(context) if card.size.partition in partitions]
        first = {"seconds": min(3600, site.session_minutes * 60), "folder": "~"}
        super().__init__(data, initial=first | self._last_choices())
        self.fields["size"].choices = [(card.size.name, "") for card in self.cards]  # type: ignore[attr-defined]
        self.fields["partition"].label = str(context.cluster.terms.partition)
        names = [(offer.name, offer.name) for offer in self.offers]
        self.fields["partition"].choices = [("", _("Default")), *names]  # type: ignore[attr-defined]

    def _last_choices(self) -> dict[str, Any]:
        earlier = Session.objects.filter(job__login=self.context.login, app=self.app.name)
        return dict(earlier.values_list("choices", flat=True).first() or {})

    @property
    def resource_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.own_resources]

    @property
    def has_own_resources(self) -> bool:
        return any(field.value() or field.errors for field in self.resource_fields)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("environment") and data.get("environment_name") == "":
            self.add_error("environment_name", self.fields["environment_name"].error_messages["required"])
        return data

    def launch(self) -> Launch:
        data = self.cleaned_data
        resources = Resources(**{name: data[name] for name in ("seconds", "size", *self.own_resources)})
        name = data["environment_name"] if data["environment"] else ""
        return Launch(self.app, resources, data["folder"], data["environment"], name)

    def add_refusal(self, refusal: ValidationError) -> None:
        for name, errors in refusal.update_error_dict({}).items():
            self.add_error(name if name in self.fields else NON_FIELD_ERRORS, ValidationError(errors))
