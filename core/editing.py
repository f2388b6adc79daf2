"""Forms that two people have open at once, and forms that are sent twice."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils.crypto import salted_hmac
from django.utils.datastructures import MultiValueDict
from django.utils.text import Truncator, normalize_newlines
from django.utils.translation import gettext as _

View = TypeVar("View", bound=Callable[..., HttpResponseBase])

REMEMBERED_FORMS = 20


def _digest(value: object) -> str:
    return salted_hmac("core.editing", repr(value), algorithm="sha256").hexdigest()[:16]


def _as_sent(field: forms.Field, value: Any) -> list[str]:
    """What a browser sends for a field that shows this value."""
    if isinstance(field.widget, forms.CheckboxInput):
        return ["on"] if value else []
    shown = field.widget.format_value(field.prepare_value(value))
    texts = shown if isinstance(shown, list) else [shown or ""]
    return sorted(normalize_newlines(text) for text in texts if text)


def _in_words(field: forms.BoundField) -> str:
    if isinstance(field.field.widget, forms.CheckboxInput):
        return _("yes") if field.initial else _("no")
    texts = _as_sent(field.field, field.initial)
    if isinstance(field.field, forms.ModelChoiceField) and field.field.queryset is not None:
        key = field.field.to_field_name or "pk"
        texts = [str(row) for row in field.field.queryset.filter(**{f"{key}__in": texts})]
    return Truncator(", ".join(texts)).chars(300) or _("empty")


class _BeganWith(forms.CharField):
    widget = forms.HiddenInput

    def has_changed(self, initial: Any, data: Any) -> bool:
        return False


class EditedAlone(forms.BaseForm):
    """Refuses once if someone else has saved since the form was drawn.

    The form then comes back with what its sender typed, and with the other person's values in the fields that the
    sender left alone. Its initial values must be the stored ones, read in the transaction that saves.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["began_with"] = _BeganWith(required=False, initial=self._stored_digests)

    def _edited_fields(self) -> list[forms.BoundField]:
        return [
            field
            for field in self
            if field.name != "began_with" and not field.field.disabled and not isinstance(field.field, forms.FileField)
        ]

    def _stored_digests(self) -> str:
        return " ".join(
            f"{field.name}={_digest(_as_sent(field.field, field.initial))}" for field in self._edited_fields()
        )

    def full_clean(self) -> None:
        super().full_clean()
        if not self.is_bound:
            return
        began = dict(pair.partition("=")[::2] for pair in self.cleaned_data.pop("began_with", "").split())
        data = cast("MultiValueDict[str, str]", self.data).copy()
        overtaken = []
        for field in self._edited_fields():
            stored, typed = _as_sent(field.field, field.initial), _as_sent(field.field, field.data)
            if field.name not in began or began[field.name] == _digest(stored) or stored == typed:
                continue
            overtaken.append(field)
            if began[field.name] == _digest(typed):
                data.setlist(field.html_name, stored)
            elif field.name not in self.errors:
                self.add_error(field.name, _("The other person saved: %(value)s") % {"value": _in_words(field)})
        if overtaken:
            data[self.add_prefix("began_with")] = self._stored_digests()
            self.data = data
            words = _(
                "Someone else changed this while you were editing it: %(fields)s. Nothing of yours is saved yet. "
                "The form now has your changes and theirs. Check it, and save again."
            )
            self.add_error(None, words % {"fields": ", ".join(str(field.label) for field in overtaken)})


def sent_once(view: View) -> View:
    """A form that the view took, by redirecting, does nothing when it is sent again unchanged.

    Django masks the CSRF token anew each time that it draws a page, so the token tells one drawing from the next.
    """

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if "csrfmiddlewaretoken" not in request.POST:
            return view(request, *args, **kwargs)
        uploads = [(upload.name, upload.size) for name in request.FILES for upload in request.FILES.getlist(name)]
        form = _digest([request.path, sorted(request.POST.lists()), uploads])
        sent = request.session.get("sent_forms", [])
        if led_to := dict(sent).get(form):
            messages.info(request, _("You had already sent this form, so nothing was done a second time."))
            return HttpResponseRedirect(led_to)
        response = view(request, *args, **kwargs)
        if isinstance(response, HttpResponseRedirect):
            request.session["sent_forms"] = [*sent, (form, response.url)][-REMEMBERED_FORMS:]
        return response

    return cast(View, guarded)
