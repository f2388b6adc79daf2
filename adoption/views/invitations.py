"""Staff's page of who has joined, and the page that an invitation opens."""

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from accounts.auth import rate_limits
from accounts.authentication import SignedInRequest
from accounts.models import Membership, Project, Site
from accounts.people.finding import matching
from adoption.invitations import accepting, links, sending
from adoption.invitations.standing import Standing, imported_on, tally
from clusters.models import Cluster, ImportedLogin, Login
from core.editing import sent_once
from core.sorting import sort_by
from core.staff import staff_only

PAGE_SIZE = 100
USUAL_BATCH = 200
SORTS = {"login": "name", "state": "standing", "invited": "invited_at", "active": "login__last_active_on"}


class BatchForm(forms.Form):
    size = forms.IntegerField(
        label=gettext_lazy("At most"), min_value=1, max_value=sending.LARGEST_BATCH, initial=USUAL_BATCH
    )


class JoinForm(SetPasswordForm):  # type: ignore[type-arg]
    accept_policy = forms.BooleanField(label=gettext_lazy("I accept the usage policy"))


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def invitations(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster = get_object_or_404(Cluster.objects.connected(), slug=slug)
    everyone, step = imported_on(cluster), request.POST.get("step", "")
    found = _matching(everyone, request.GET)
    batches = {"invite": sending.uninvited(found), "remind": sending.overdue(found)}
    form = BatchForm(request.POST if step in batches else None)
    if step == "selected":
        ticked = everyone.filter(name__in=[name for name in request.POST.getlist("login") if name.isprintable()])
        return _report(request, sending.invite(cluster, request.user, ticked))
    if form.is_valid():
        return _report(request, sending.invite(cluster, request.user, batches[step], form.cleaned_data["size"]))
    rows = sort_by(request, found.select_related("login__user", "login__cluster"), SORTS, default="login")
    context = {
        "cluster": cluster,
        "counts": tally(cluster),
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
        "form": form,
        "to_invite": batches["invite"].count(),
        "to_remind": batches["remind"].count(),
        "standings": Standing.choices,
        "projects": Project.objects.active().values_list("slug", "name"),
    }
    return render(request, "adoption/invitations.html", context)


def _matching(rows: QuerySet[ImportedLogin], query: QueryDict) -> QuerySet[ImportedLogin]:
    if words := query.get("q", "").strip():
        rows = rows.filter(matching(words, ("name", "login__user__name", "login__user__email")))
    if (slug := query.get("project", "")) and slug.isprintable():
        rows = rows.filter(login__user__in=Membership.objects.granted().filter(project__slug=slug).values("user"))
    return rows.filter(Q(standing=query["state"])) if query.get("state") in Standing.values else rows


def _report(request: SignedInRequest, count: int) -> HttpResponse:
    if count:
        messages.success(request, ngettext("%d invitation is queued.", "%d invitations are queued.", count) % count)
    else:
        messages.warning(request, _("Nobody was invited. Only those who have an address and have not joined can be."))
    return redirect(request.get_full_path())


@login_not_required
@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, token: str) -> HttpResponse:
    """Opening the link changes nothing, since mail scanners open links too."""
    login = links.login_for(token)
    if login is None:
        return render(request, "adoption/invitation_over.html", status=404)
    visitor = request.user if request.user.is_authenticated else None
    is_newcomer = Login.objects.filter(pk=login.pk).vacant().exists()
    data = request.POST if request.method == "POST" else None
    form = JoinForm(login.user, data) if is_newcomer else forms.Form(data)
    if form.is_valid():
        rate_limits.FORMS_BY_ADDRESS.spend(rate_limits.client_address(request))
        login = accepting.accept(token, visitor, form.cleaned_data.get("new_password1"))
        if is_newcomer:
            auth.login(request, login.user)
        if login.is_proven:
            messages.success(request, _("The account is yours. The portal is checking that it can log in to it."))
        else:
            messages.info(request, _("One step is left: add the portal's key to your account, as shown below."))
        return redirect("home" if login.is_proven else "profile")
    context = {"login": login, "form": form, "is_newcomer": is_newcomer, "site": Site.current()}
    return render(request, "adoption/join.html", context)
