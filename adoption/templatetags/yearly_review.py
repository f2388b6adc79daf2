from django import template

from accounts.models import User
from adoption.models import GroupReview

register = template.Library()


@register.simple_tag
def groups_to_confirm(user: User) -> list[GroupReview]:
    if not user.is_approver:
        return []
    return list(GroupReview.objects.represented_by(user).unanswered().select_related("supervisor"))
