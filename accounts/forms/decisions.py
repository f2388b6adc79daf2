from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.approvals import first_project
from accounts.forms.fields import LastDayField
from accounts.forms.picker import PeopleField, PersonField
from accounts.models import Project, User


class AccessRequestForm(forms.Form):
    reason = forms.CharField(
        label=_("Why do you need it?"),
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
        help_text=_("The project's coordinators will read this."),
    )


class DecisionForm(forms.Form):
    """The decision is the button that was pressed."""

    decision = forms.ChoiceField(
        choices=[(name, name) for name in ("approve", "decline", "revoke", "withdraw", "ask", "answer", "set_end")]
    )
    reason = forms.CharField(label=_("Reason"), required=False, max_length=2000, widget=forms.Textarea({"rows": 2}))
    remark = forms.CharField(label=_("Message"), required=False, max_length=2000, widget=forms.Textarea({"rows": 2}))
    ends_on = LastDayField()

    def clean(self) -> dict[str, Any] | None:
        decision = self.cleaned_data.get("decision")
        if decision in ("decline", "revoke") and self.cleaned_data.get("reason") == "":
            self.add_error("reason", _("Give a reason. It is sent to the person concerned."))
        if decision in ("ask", "answer") and self.cleaned_data.get("remark") == "":
            self.add_error("remark", _("Write your message first."))
        if decision not in ("approve", "set_end"):
            self.errors.pop("ends_on", None)
        return super().clean()

    @property
    def terms(self) -> dict[str, Any]:
        """Empty if the field was not sent, so that the proposed last day stands."""
        return {"ends_on": self.cleaned_data.get("ends_on")} if "ends_on" in self.data else {}


class FirstProjectForm(forms.Form):
    """It stands beside the form that approves an account, or invites a class."""

    project = forms.ChoiceField(
        label=_("Project that they join"),
        required=False,
        help_text=_(
            "Their jobs run under its scheduler account, with the partitions and limits that most members have."
        ),
    )

    def __init__(self, data: Any, supervisor: User | None, proposed: Project | None) -> None:
        super().__init__(data if data and "project" in data else None, initial={"project": proposed and proposed.slug})
        self.projects = {project.slug: project for project in first_project.choices(supervisor)}
        coordinated = set(Project.objects.coordinated_by(supervisor)) if supervisor and self.projects else set()
        labels = {
            slug: project if project in coordinated else _("%s, if its coordinators agree") % project
            for slug, project in self.projects.items()
        }
        self.fields["project"].choices = {**labels, "": _("No project")}  # type: ignore[attr-defined]

    @property
    def is_acceptable(self) -> bool:
        return not self.is_bound or self.is_valid()

    @property
    def terms(self) -> dict[str, Any]:
        """Empty if the field was not sent."""
        return {"project": self.projects.get(self.cleaned_data["project"])} if self.is_valid() else {}


class RenewalForm(forms.Form):
    ends_on = LastDayField(label=_("Until"), required=True, help_text="")
    reason = forms.CharField(label=_("Why do you need a renewal?"), max_length=2000, widget=forms.Textarea({"rows": 2}))


class AddMembersForm(forms.Form):
    people = PeopleField(label=_("People"))
    ends_on = LastDayField()


class PreferencesForm(forms.Form):
    wants_digest = forms.BooleanField(
        label=_("Send me one digest a day, instead of an e-mail for each request"), required=False
    )
    delegate = PersonField(
        label=_("Delegate"), required=False, help_text=_("The person who approves requests while you are away.")
    )
    delegate_until = LastDayField(label=_("Until"), help_text="")

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not data.get("delegate"):
            return data | {"delegate_until": None}
        if "delegate_until" in data and not data["delegate_until"]:
            self.add_error("delegate_until", _("Give the last day of your absence."))
        return data
