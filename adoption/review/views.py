from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, F, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.forms.fields import LastDayField, is_id
from accounts.models import User
from adoption.activity import with_last_activity
from adoption.models import GroupReview, Review, ReviewCalendar
from adoption.review import answers, rounds
from core.editing import sent_once
from core.refusals import shown_in
from core.staff import require_staff

PAGE_SIZE = 100
# Each is a field of the form, and Django takes a thousand.
STUDENTS_A_PAGE = 500


class CalendarForm(forms.Form):
    next_on = LastDayField(
        label=gettext_lazy("Day of the next review"),
        help_text=gettext_lazy("One starts on this day, and on the same day every year. Leave it empty for none."),
    )

    def clean_next_on(self) -> object:
        if self.cleaned_data["next_on"] == timezone.localdate():
            raise forms.ValidationError(_("Choose a later day. To start today, use the button above."))
        return self.cleaned_data["next_on"]


class PeopleIds(forms.Field):
    """Numbers, in one value or several."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: list[str] | None) -> set[int]:
        return {int(word) for word in " ".join(value or []).split()[:STUDENTS_A_PAGE] if is_id(word)}


class GroupForm(forms.Form):
    shown = PeopleIds(required=False)
    staying = PeopleIds(required=False)
    version = forms.Field(required=False)


@require_http_methods(["GET", "HEAD", "POST"])
@sent_once
def overview(request: SignedInRequest) -> HttpResponse:
    if not request.user.is_approver:
        raise PermissionDenied(_("This page is for professors and administrators."))
    review = Review.objects.first()
    own = list(GroupReview.objects.represented_by(request.user).filter(review=review).select_related("supervisor"))
    context: dict[str, object] = {"review": review, "own": own}
    if request.method != "POST" and not request.user.is_staff:
        return redirect(own[0]) if len(own) == 1 else render(request, "adoption/review.html", context)
    require_staff(request.user)
    step, next_on = request.POST.get("step"), ReviewCalendar.objects.values_list("next_on", flat=True).first()
    form = CalendarForm(request.POST if step == "schedule" else None, initial={"next_on": next_on})
    if step == "start":
        rounds.start(request.user)
        messages.success(request, _("The review has started, and the supervisors' e-mails are queued."))
    elif step == "end":
        rounds.end(get_object_or_404(Review, pk=_number(request.POST.get("review", ""))), request.user)
        messages.success(request, _("This review has ended."))
    elif form.is_valid():
        rounds.schedule(request.user, form.cleaned_data["next_on"])
        messages.success(request, _("Saved."))
    else:
        context |= {"form": form, "to_ask": rounds.supervisors_to_ask().count()}
        return render(request, "adoption/review.html", context | (_progress(request, review) if review else {}))
    return redirect("yearly-review")


def _number(text: str) -> int:
    return int(text) if is_id(text) else 0


def _progress(request: SignedInRequest, review: Review) -> dict[str, object]:
    size = Count("supervisor__students", filter=Q(supervisor__students__is_active=True))
    groups = review.groups.select_related("supervisor", "answerer").annotate(size=size)
    in_order = groups.order_by(F("answered_at").desc(nulls_first=True), "supervisor__name", "pk")
    leavers = with_last_activity(answers.leavers(review)).select_related("supervisor", "offboarding")
    unasked = User.objects.filter(is_active=True, is_staff=False, is_supervisor=False)
    return {
        "counts": review.groups.aggregate(asked=Count("pk"), answered=Count("answered_at")),
        "page": Paginator(in_order, PAGE_SIZE).get_page(request.GET.get("page")),
        "leavers": leavers.order_by("-is_active", "name"),
        "unasked": unasked.exclude(supervisor__in=review.groups.values("supervisor")).count(),
    }


@require_http_methods(["GET", "HEAD", "POST"])
@sent_once
def group(request: SignedInRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(GroupReview.objects.visible_to(request.user), pk=pk)
    students = with_last_activity(row.students).order_by("name", "pk")
    page = Paginator(students, STUDENTS_A_PAGE).get_page(request.GET.get("page"))
    form = GroupForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with shown_in(form):
            data = form.cleaned_data
            answers.confirm(row, request.user, data["shown"], data["staying"], data["version"] or "")
            if page.has_next():
                messages.info(request, _("That page is confirmed. The group goes on here."))
                return redirect(f"{row.get_absolute_url()}?page={page.next_page_number()}")
            messages.success(request, _("Thank you. Your answer is recorded."))
            return redirect(row)
    leavers = list(row.leavers.all())
    unticked = {person.pk for person in leavers}
    if form.is_bound:
        unticked = form.cleaned_data["shown"] - form.cleaned_data["staying"]
    context = {"group": row, "form": form, "page": page, "leavers": leavers, "unticked": unticked}
    return render(request, "adoption/review_group.html", context)
