from django import template
from django.core.exceptions import PermissionDenied

from accounts import admission
from accounts.models import AccountRequest, Membership, User

register = template.Library()


@register.simple_tag
def requests_waiting(user: User) -> int | None:
    """How many requests wait for this person; None for someone who decides nothing."""
    if not (user.is_staff or user.is_supervisor or user.coordinated_projects.exists()):
        return None
    return AccountRequest.objects.decided_by(user).pending().count() + Membership.objects.awaiting(user).count()


@register.simple_tag
def sign_up_is_open() -> bool:
    try:
        admission.require_sign_up_open()
    except PermissionDenied:
        return False
    return True
