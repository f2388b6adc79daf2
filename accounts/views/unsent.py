from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.mail import unsent
from accounts.models import User

PAGE_SIZE = 100


@require_http_methods(["GET", "HEAD", "POST"])
def unsent_mail(request: SignedInRequest) -> HttpResponse:
    if request.method == "POST":
        unsent.dismiss_failed(request.user)
        return redirect("unsent-mail")
    if request.user.is_staff:
        return redirect(f"{reverse('console-outbox')}?state=unsent")
    mails = unsent.visible_to(request.user).select_related("sender").defer("body")
    page = Paginator(mails, PAGE_SIZE).get_page(request.GET.get("page"))
    # A student must not learn an approver's address from this page, nor from the server's answer.
    readers = {person.email: person for person in User.objects.filter(email__in=[mail.recipient for mail in page])}
    context = {
        "page": page,
        "rows": [(mail, readers.get(mail.recipient)) for mail in page],
        "may_dismiss": unsent.in_trouble(request.user).filter(due_at=None).exists(),
    }
    return render(request, "accounts/unsent_mail.html", context)
