from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.models import Restore, User
from clusters.access import restored
from core.errors import Conflict
from core.staff import staff_only
from portal.review import deciding, gate
from portal.review.deciding import Review
from portal.review.items import Choice


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def enter(request: HttpRequest, pk: int, token: str) -> HttpResponse:
    """Only the button uses the link up, since a terminal or a chat may open it for a preview."""
    restore, person = Restore.waiting(), User.objects.staff().filter(pk=pk).first()
    if not (restore and person and gate.ReviewLinks(restore).check_token(person, token)):
        raise Http404
    if request.method != "POST":
        return render(request, "restore/enter.html", {"person": person})
    auth.logout(request)  # Or whoever has a copy of this browser's old cookie would share the session.
    auth.login(request, person)
    request.session[gate.REVIEWER] = str(restore.pk)
    return redirect("restore-review")


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
def review(request: SignedInRequest) -> HttpResponse:
    if "compare" in request.POST:
        restored.compare_again()
        return redirect("restore-review")
    current, refusal = Review.current(), ""
    if request.method == "POST":
        try:
            deciding.finish(request.user, _choices(current, request.POST), request.POST.get("version", ""))
        except Conflict as conflict:
            refusal = str(conflict)
        else:
            request.session.cycle_key()  # Its row may just have been deleted with all the others.
            messages.success(request, _("The review is finished."))
            return redirect("home")
    context = {
        "review": current,
        "refusal": refusal,
        "clusters": [(cluster, deciding.error_of(cluster)) for cluster in current.clusters],
        "groups": [(kind, items, request.POST.get(kind.name, kind.suggested)) for kind, items in current.by_kind],
        "exceptions": set(request.POST.getlist("except")),
    }
    return render(request, "restore/review.html", context)


def _choices(current: Review, data: QueryDict) -> dict[str, Choice]:
    """One choice for each kind, and ticks for its exceptions: a field for each item would be too many."""
    choices, exceptions = {}, set(data.getlist("except"))
    for kind, items in current.by_kind:
        if (value := data.get(kind.name, "")) in list(Choice):
            choices[kind.name] = Choice(value)
            other = Choice.REFUSE if value == Choice.ACCEPT else Choice.ACCEPT
            choices |= {item.id: other for item in items if item.id in exceptions}
    return choices
