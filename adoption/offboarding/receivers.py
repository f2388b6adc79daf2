from typing import Any

from django.dispatch import receiver

from accounts import signals
from accounts.models import User
from adoption.offboarding import homes, roles
from clusters.models import Login
from clusters.signals import undoing


@receiver(signals.reopened)
def cancel_plans(**kwargs: Any) -> None:
    homes.end_for_the_reinstated()


@receiver([signals.closed, signals.reopened])
def see_to_roles(user: User, **kwargs: Any) -> None:
    roles.look_again(user)


@receiver(undoing)
def give_roles_back(login: Login, **kwargs: Any) -> bool:
    return roles.are_owed_to(login)
