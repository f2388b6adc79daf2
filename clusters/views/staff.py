from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from accounts.authentication import SignedInRequest


def require_staff(request: SignedInRequest) -> None:
    if not request.user.is_staff:
        raise PermissionDenied(_("These pages are for administrators."))
