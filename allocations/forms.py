from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.authentication import SignedInRequest
from accounts.models import User
from allocations.reports.groupings import GROUPS
from allocations.reports.report import Report
from clusters.models import Cluster
from core.refusals import shown_in


class ReportForm(forms.Form):
    by = forms.ChoiceField(label=_("Group by"), choices={name: group.title for name, group in GROUPS.items()})
    cluster = forms.ModelChoiceField(
        Cluster.objects.none(), label=_("Cluster"), required=False, to_field_name="slug", empty_label=_("All")
    )
    start = forms.DateField(label=_("From"), widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))
    end = forms.DateField(label=_("To"), widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))
    q = forms.CharField(required=False, max_length=200)

    def __init__(self, request: SignedInRequest, groupings: tuple[str, ...] = tuple(GROUPS), **given: Any) -> None:
        super().__init__({"by": "person", **Report.usual_period(), **request.GET.dict(), **given})
        self.reader = request.user
        self.fields["by"].choices = [(name, GROUPS[name].title) for name in groupings]  # type: ignore[attr-defined]
        self.fields["cluster"].queryset = clusters_with_usage(self.reader)  # type: ignore[attr-defined]

    def report(self) -> Report | None:
        """None leaves the reason in the form."""
        if self.is_valid():
            wanted = self.cleaned_data
            with shown_in(self, "end"):
                return Report(self.reader, wanted["by"], wanted["start"], wanted["end"], wanted["q"], wanted["cluster"])
        return None

    def in_the_bar(self) -> list[forms.BoundField]:
        has_choice = self.fields["cluster"].queryset.count() > 1  # type: ignore[attr-defined]
        return [self[name] for name in ("by", "cluster", "start", "end") if has_choice or name != "cluster"]


def clusters_with_usage(reader: User) -> QuerySet[Cluster]:
    """A retired cluster's past stays in the reports."""
    managed = Cluster.objects.managed()
    return managed if reader.is_staff else managed.filter(hidden_since=None)
