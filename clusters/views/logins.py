"""Staff's pages for one person's login."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.models import User
from clusters.access import login_editing
from clusters.models import Cluster, Login
from core.editing import EditedAlone, sent_once
from core.refusals import shown_by_field
from core.staff import staff_only


class LoginForm(forms.Form):
    name = forms.CharField(
        label=_("Login"),
        max_length=64,
        help_text=_("The name of the Unix account, such as jsilva."),
        widget=forms.TextInput({"autocapitalize": "none", "spellcheck": "false"}),
    )
    origin = forms.ChoiceField(
        label=_("Unix account"),
        choices=[
            (Login.Origin.CREATED.value, _("Create a new account")),
            (Login.Origin.LINKED.value, _("Link an existing account")),
        ],
        initial=Login.Origin.CREATED.value,
        help_text=_("The portal uses an existing account only once its owner has verified it."),
    )
    uses_key = forms.BooleanField(
        label=_("Use a key pair"), required=False, help_text=Login._meta.get_field("uses_key").help_text
    )


class NewLoginForm(LoginForm):
    field_order = ["cluster"]

    cluster = forms.ModelChoiceField(
        Cluster.objects.connected(), empty_label=None, to_field_name="slug", label=_("Cluster")
    )


class LoginChangeForm(EditedAlone, LoginForm):
    def __init__(self, data: Any, login: Login) -> None:
        super().__init__(data, initial={name: getattr(login, name) for name in login_editing.EDITABLE})
        # What was typed while it could still change must be refused, and not passed over.
        for name in login_editing.fixed_fields(login).keys() - self.data.keys():
            del self.fields[name]


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def new_login(request: SignedInRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    without = Cluster.objects.connected().exclude(logins__user=person).first()
    form = NewLoginForm(request.POST or None, initial={"name": _likely_name(person), "cluster": without})
    if form.is_valid():
        with shown_by_field(form):
            login = login_editing.give_login(person, request.user, **form.cleaned_data)
            messages.success(request, _what_follows(login))
            return redirect(person)
    context = {"person": person, "form": form, "has_cluster": bool(without)}
    return render(request, "clusters/login_new.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def edit_login(request: SignedInRequest, pk: UUID) -> HttpResponse:
    login = get_object_or_404(Login, pk=pk)
    if "remove" in request.POST:
        login_editing.remove_login(login, request.user)
        words = _("The login %s is removed.") if login.is_proven else _("The login %s is being unlinked.")
        messages.success(request, words % login.name)
        return redirect(login.user)
    form = LoginChangeForm(None, login)
    if request.method == "POST":
        with transaction.atomic():
            form = LoginChangeForm(request.POST, get_object_or_404(Login.objects.select_for_update(), pk=pk))
            if form.is_valid():
                with shown_by_field(form):
                    login_editing.change_login(login, request.user, **form.cleaned_data)
                    messages.success(request, _("Saved."))
                    return redirect(login.user)
    context = {
        "login": login,
        "person": login.user,
        "form": form,
        "fixed": login_editing.fixed_fields(login),
        "is_removable": login_editing.is_removable(login),
        "job_count": login.jobs.filter(parent=None).count(),
    }
    return render(request, "clusters/login_edit.html", context)


def _likely_name(person: User) -> str:
    known = person.login_requests.pending().first() or person.logins.first()
    return known.name if known else person.username.lower()


def _what_follows(login: Login) -> str:
    if not login.user.is_active:
        words = _("The login %(name)s is recorded. It stays closed while their account is.")
    elif login.is_proven:
        words = _("The login %(name)s is being set up, and %(person)s will be notified.")
    else:
        words = _("The account %(name)s is recorded, and %(person)s will be asked to verify that it is theirs.")
    return words % {"name": login.name, "person": login.user}
