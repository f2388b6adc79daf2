"""The pages on which a person starts an app, and opens and ends their sessions."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.schedulers.values import FINAL_STATES
from clusters.views.status import chosen_cluster
from gateway.messages import ENTER_PATH, Kind, Trouble
from interactive import admission, catalog, sessions, tickets, words
from interactive.catalog import App
from interactive.forms import LaunchForm
from interactive.models import Session, Terminal
from interactive.views.terminals import draws_a_screen
from jobs.composer.context import ComposerContext
from jobs.detail import wait_reasons
from jobs.models import Job, JobSettings
from jobs.sessions import at_the_limit
from jobs.submission.services import working_login

ENDED_SHOWN = 5
ENDED_SHOWN_FOR = timedelta(days=2)


@dataclass(frozen=True)
class Card:
    session: Session
    app: App

    @classmethod
    def of(cls, session: Session) -> "Card":
        return cls(session, catalog.app_named(session.app, JobSettings.of(session.job.cluster)))

    @property
    def wait(self) -> wait_reasons.Wait:
        return wait_reasons.explain(self.session.job)

    @property
    def trouble(self) -> str:
        """An app that is starting does not listen yet, and that is no trouble."""
        trouble = self.session.trouble
        return words.troubles_for(self.session.job.login).get(trouble, "") if trouble != Trouble.NOT_LISTENING else ""

    @property
    def why_it_ended(self) -> str:
        return words.why_it_ended(self.session, self.app)


@require_safe
def apps(request: SignedInRequest) -> HttpResponse:
    cluster, context = chosen_cluster(request)
    if not cluster:
        return redirect("home")
    site = JobSettings.of(working_login(cluster, request.user).cluster)
    context |= {"site": site, "apps": catalog.offered_apps(site).values(), "no_wildcard": words.NO_WILDCARD}
    return render(request, "interactive/apps.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def launch(request: SignedInRequest, name: str) -> HttpResponse:
    cluster, context = chosen_cluster(request)
    if not cluster:
        return redirect("home")
    login, site = working_login(cluster, request.user), JobSettings.of(cluster)
    if not (app := catalog.offered_apps(site).get(name)):
        raise Http404
    form = LaunchForm(request.POST or None, ComposerContext(login), app, site)
    if folder := request.GET.get("folder"):
        form.initial = {**form.initial, "folder": folder}
    if form.is_valid():
        try:
            session = sessions.start_session(request.user, cluster, form.launch(), key=str(form.cleaned_data["key"]))
            wanted = request.GET.get("next")
            return redirect(session.get_absolute_url() + (f"?{urlencode({'next': wanted})}" if wanted else ""))
        except ValidationError as refusal:
            form.add_refusal(refusal)
    if not form.is_bound:
        context["at_the_limit"] = at_the_limit(login, site)
    context |= {"form": form, "app": app, "site": site, "no_wildcard": words.NO_WILDCARD}
    return render(request, "interactive/launch.html", context)


@require_safe
def session_list(request: SignedInRequest) -> HttpResponse:
    own, has_ended = Session.objects.visible_to(request.user), Q(job__state__in=FINAL_STATES)
    going = list(own.exclude(has_ended).select_related("job__submission"))
    ended = own.filter(has_ended, job__ended_at__gte=timezone.now() - ENDED_SHOWN_FOR).select_related("job__submission")
    others = Job.objects.visible_to(request.user).unfinished().filter(is_session=True, app_session=None)
    context = {
        "cards": [Card.of(session) for session in going],
        "ended": [Card.of(session) for session in ended[:ENDED_SHOWN]],
        "terminals": Terminal.objects.visible_to(request.user)
        .filter(is_cleared=False)
        .select_related("login__cluster", "job"),
        "jobs": others.select_related("cluster"),
        "refresh_seconds": 5 if all(session.is_open for session in going) else 1,
    }
    return render(request, "interactive/sessions.html", context)


@require_safe
def session_detail(request: SignedInRequest, pk: UUID) -> HttpResponse:
    session = _own_session(request, pk)
    context = {"card": Card.of(session), "session": session, "job": session.job}
    return render(request, "interactive/session.html", context | {"refresh_seconds": 5 if session.is_open else 1})


@never_cache
@draws_a_screen
@require_safe
def open_session(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """A web app is entered with a ticket. A shell or a desktop is drawn by the portal's own page."""
    session = _own_session(request, pk)
    if session.kind != Kind.WEB:
        context = {"card": Card.of(session), "session": session, "troubles": words.troubles_for(session.job.login)}
        return render(request, f"interactive/open_{session.kind}.html", context)
    if not (session.is_open and session.url):
        return redirect(session)
    query = {"ticket": tickets.issue(session, request.session.session_key or ""), "next": request.GET.get("next", "/")}
    return redirect(f"{session.url.rstrip('/')}{ENTER_PATH}?{urlencode(query)}")


@require_POST
def end(request: SignedInRequest, pk: UUID) -> HttpResponse:
    sessions.end_session(_own_session(request, pk).job, request.user)
    return redirect("sessions")


@require_POST
def keep(request: SignedInRequest, pk: UUID) -> HttpResponse:
    session = _own_session(request, pk)
    admission.note_use(session)
    if session.is_open:
        messages.success(request, _("The session no longer counts as idle."))
    return redirect(session)


def _own_session(request: SignedInRequest, pk: UUID) -> Session:
    return get_object_or_404(Session.objects.visible_to(request.user), pk=pk)
