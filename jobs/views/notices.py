from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.audit.changes import difference
from accounts.authentication import SignedInRequest
from accounts.models import AuditEvent, User
from clusters.encryption import encrypt
from jobs.models import ChatMessage, NoticeSettings
from jobs.notifications import webhooks


class NoticeForm(forms.ModelForm):  # type: ignore[type-arg]
    """The address is a secret, and is never shown again."""

    webhook = forms.CharField(
        label=_("By chat, at this webhook"),
        required=False,
        max_length=1000,
        validators=[webhooks.check_address],
        help_text=_("Such as a Slack incoming webhook. A test message is sent when you save it."),
    )
    forget_webhook = forms.BooleanField(label=_("Remove the webhook that is saved"), required=False)

    class Meta:
        model = NoticeSettings
        fields = ["on_start", "on_end", "on_failure", "by_mail"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.encrypted_webhook:
            del self.fields["forget_webhook"]

    def save(self, commit: bool = True) -> Any:
        if url := self.cleaned_data["webhook"]:
            self.instance.encrypted_webhook = encrypt(url)
        elif self.cleaned_data.get("forget_webhook"):
            self.instance.encrypted_webhook = ""
        return super().save(commit)


@transaction.atomic
def _save(form: NoticeForm, user: User) -> None:
    before = _values(NoticeSettings.of(user))
    changes = difference(before, _values(form.save()))
    detail = "A new webhook" if form.cleaned_data["webhook"] else ""
    if changes or detail:
        AuditEvent.record(user, AuditEvent.Action.PROFILE_CHANGED, user, detail, changes=changes)


def _values(settings: NoticeSettings) -> dict[str, bool]:
    values = {name: getattr(settings, name) for name in NoticeForm.Meta.fields}
    return values | {"webhook": bool(settings.encrypted_webhook)}


@require_http_methods(["GET", "HEAD", "POST"])
def notices(request: SignedInRequest) -> HttpResponse:
    form = NoticeForm(request.POST if request.method == "POST" else None, instance=NoticeSettings.of(request.user))
    if form.is_valid():
        _save(form, request.user)
        if form.cleaned_data["webhook"]:
            webhooks.queue_message(request.user, str(_("Notifications about your jobs will come here.")))
        messages.success(request, _("Saved."))
        return redirect("notices")
    failure = ChatMessage.objects.filter(user=request.user).exclude(error="").order_by("-created_at").first()
    return render(request, "jobs/notices.html", {"form": form, "failure": failure})
