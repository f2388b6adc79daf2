"""Who may use the console: `staff_only` guards a page, and `require_staff` a service function."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils.translation import gettext as _

View = TypeVar("View", bound=Callable[..., Any])


def require_staff(actor: Any) -> None:
    if not actor.is_staff:
        raise PermissionDenied(_("This is for administrators."))


def staff_only(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        require_staff(request.user)
        return view(request, *args, **kwargs)

    return cast(View, guarded)
