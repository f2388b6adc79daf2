from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from accounts.forms.picker import PersonField, ProfessorField
from adoption.models import HomeCopy
from adoption.offboarding.preview import Holdings, Preview


class OffboardingForm(forms.Form):
    supervisor = ProfessorField(
        label=_("New supervisor of their students"),
        required=False,
        help_text=_("Without one, the students are listed as having no supervisor."),
    )
    coordinator = PersonField(
        label=_("New coordinator of their projects"),
        required=False,
        help_text=_("Other coordinators stay. If none is left, administrators decide the project's requests."),
    )
    reason = forms.CharField(label=_("Reason"), max_length=300)
    cancel_jobs = forms.BooleanField(label=_("Also cancel their jobs"), required=False)
    version = forms.CharField(required=False)

    def __init__(self, data: QueryDict | None, preview: Preview) -> None:
        super().__init__(data)
        is_told = preview.person.email and not preview.person.is_suspended
        self.fields["reason"].help_text = (
            _("This is recorded in the audit log, and e-mailed to them.")
            if is_told
            else _("This is recorded in the audit log.")
        )


class HomeForm(forms.Form):
    plan = forms.ChoiceField(label=_("Their files"), required=False, widget=forms.RadioSelect)
    recipient = ProfessorField(
        label=_("Supervisor who gets the copy"),
        required=False,
        help_text=_("Only for a hand-over. It leaves out their hidden settings, private keys and passwords."),
    )

    def __init__(self, data: QueryDict | None, held: Holdings) -> None:
        """It takes every plan, so that one which is no longer allowed is refused with the cause."""
        supervisor = held.login.user.supervisor
        initial: dict[str, Any] = {"plan": "", "recipient": supervisor if supervisor and supervisor.is_active else None}
        super().__init__(data, initial=initial, prefix=f"home-{held.login.cluster.slug}")
        self.held, keep = held, ("", _("Make no copy"))
        field = self.fields["plan"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [keep, *HomeCopy.Plan.choices]
        field.widget.choices = [keep, *((plan.value, plan.label) for plan in held.plans)]
