from django import template
from django.core.exceptions import PermissionDenied

from accounts import admission, inbox
from accounts.models import User

register = template.Library()


@register.simple_tag
def requests_waiting(user: User) -> int | None:
    """How many requests wait for this person; None for someone who decides nothing."""
    return inbox.count_awaiting(user) if user.is_approver else None


@register.simple_tag
def sign_up_is_open() -> bool:
    try:
        admission.require_sign_up_open()
    except PermissionDenied:
        return False
    return True
