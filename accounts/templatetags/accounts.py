from django import template
from django.core.exceptions import PermissionDenied

from accounts.approvals import admission, inbox
from accounts.mail import unsent
from accounts.models import Mail, User
from accounts.people import listing

register = template.Library()


@register.simple_tag(takes_context=True)
def requests_waiting(context: template.Context, user: User) -> int | None:
    """How many requests wait for this person; None for someone who decides nothing."""
    if not user.is_approver:
        return None
    counted: int | None = context.get("awaiting_count")  # The inbox has read them already.
    return inbox.count_awaiting(user) if counted is None else counted


@register.simple_tag
def mail_in_trouble(user: User) -> int:
    return unsent.in_trouble(user).count()


@register.simple_tag
def latest_mail_to(address: str) -> Mail | None:
    return Mail.objects.filter(recipient__iexact=address).defer("body").first()


@register.simple_tag
def sign_up_is_open() -> bool:
    try:
        admission.require_sign_up_open()
    except PermissionDenied:
        return False
    return True


@register.filter
def role_names(person: User) -> str:
    return ", ".join(str(role.label) for role in listing.roles_of(person))
