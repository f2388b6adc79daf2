import json
from datetime import date, datetime, time

from django import forms
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpResponseBase, QueryDict
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.forms.picker import PersonField
from accounts.models import AuditedPerson, AuditEvent, Project, User
from accounts.people.finding import Among
from core.paging import SearchPaginator
from core.spreadsheets import csv_download

NAMESAKES = 100


class AuditForm(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200)
    who = PersonField(label=_("Person"), among=Among.ANYONE, required=False)
    action = forms.ChoiceField(
        label=_("What"), required=False, choices=[("", _("Anything")), *AuditEvent.Action.choices]
    )
    start = forms.DateField(label=_("From"), required=False, widget=forms.DateInput({"type": "date"}))
    end = forms.DateField(label=_("To"), required=False, widget=forms.DateInput({"type": "date"}))

    person = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1, widget=forms.HiddenInput)
    about = forms.CharField(required=False, max_length=100, widget=forms.HiddenInput)

    def events(self) -> QuerySet[AuditEvent]:
        if not self.is_valid():
            return AuditEvent.objects.none()
        data = self.cleaned_data
        exact = {
            "action": data["action"],
            "subject_id": data["about"],
            "at__gte": _at(data["start"], time.min),
            "at__lte": _at(data["end"], time.max),
        }
        events = AuditEvent.objects.filter(**{name: value for name, value in exact.items() if value})
        if person := data["who"] or data["person"]:
            filed = AuditedPerson.objects.filter(person=person).values("event")
            events = events.filter(Q(pk__in=filed) | Q(actor=person))
        if not (words := data["q"]):
            return events
        actors = User.objects.filter(_any_has(words, "name", "username", "email"))
        actions = [action for action, label in AuditEvent.Action.choices if words.casefold() in label.casefold()]
        # A subject names people and projects by their short names.
        short_names = [
            *User.objects.filter(name__iexact=words).values_list("username", flat=True)[:NAMESAKES],
            *(slug for project in Project.objects.filter(name__iexact=words)[:NAMESAKES] for slug in project.slugs),
        ]
        named = (Q(subject__icontains=name) for name in short_names)
        return events.filter(
            Q(
                _any_has(words, "subject", "detail", "changes"),
                *named,
                Q(actor__in=actors),
                Q(action__in=actions),
                _connector="OR",
            )
        )


def _at(day: date | None, clock: time) -> datetime | None:
    """A moment can be looked up in the index, as a day cannot. The calendar's very ends have none in some zones."""
    if not day:
        return None
    return timezone.make_aware(datetime.combine(min(max(day, date(2, 1, 1)), date(9998, 1, 1)), clock))


def _any_has(words: str, *fields: str) -> Q:
    return Q(*((f"{name}__icontains", words) for name in fields), _connector="OR")


@require_safe
def audit_log(request: SignedInRequest) -> HttpResponseBase:
    if not request.user.is_staff:
        raise PermissionDenied(_("The audit log is for administrators."))
    form = AuditForm(_with_person_picked(request.GET))
    if "csv" in request.GET and form.is_valid():
        return _as_csv(form.events())
    events = form.events().select_related("actor")
    if request.GET.get("sort") == "when":  # The log only grows, and time is the one order that an index serves.
        events = events.reverse()
    pages = (SearchPaginator if request.GET.get("q") else Paginator)(events, 50)
    context = {
        "page": pages.get_page(request.GET.get("page")),
        "form": form,
        "person": form.cleaned_data.get("who"),
    }
    return render(request, "accounts/audit.html", context)


def _with_person_picked(query: QueryDict) -> QueryDict:
    """Links name a person by id, which outlasts a change of username."""
    pk = query.get("person", "")
    person = User.objects.filter(pk=pk).first() if is_id(pk) else None
    if not person:
        return query
    picked = query.copy()
    del picked["person"]
    picked["who"] = person.username
    return picked


def _as_csv(events: QuerySet[AuditEvent]) -> HttpResponseBase:
    columns = ["action", "subject", "detail", "subject_id"]
    stored = events.values_list("at", "actor__username", *columns, "changes").iterator()
    rows = (
        (at.isoformat(), *rest, json.dumps(changes, ensure_ascii=False) if changes else "")
        for at, *rest, changes in stored
    )
    return csv_download("audit", ["at", "actor", *columns, "changes"], rows)
