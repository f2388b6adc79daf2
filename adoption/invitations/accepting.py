from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import User
from adoption.invitations import links
from clusters.access import joining, ownership
from clusters.models import Login
from core.errors import Conflict


@transaction.atomic
def accept(token: str, visitor: User | None, password: str | None = None) -> Login:
    """A newcomer gives `password`. For anyone else the link is not enough: they must be signed in as its person."""
    found = links.login_for(token)
    vacant = found and joining.lock_vacant(Login.objects.filter(pk=found.pk))
    if not (login := links.login_for(token)):  # Again, now that the person is locked.
        raise Conflict(_("This invitation has just been used or withdrawn."))
    if vacant and password:
        joining.enter(login, login.user.email, password=password)
    elif visitor != login.user:
        raise PermissionDenied(_("Sign in as the person whom this invitation is for, and then open it again."))
    ownership.prove_by_address(login)
    return login
