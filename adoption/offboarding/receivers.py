from typing import Any

from django.dispatch import receiver

from accounts import signals
from accounts.models import User
from adoption.offboarding import homes, roles


@receiver(signals.reopened)
def cancel_plans(**kwargs: Any) -> None:
    homes.end_for_the_reinstated()


@receiver([signals.closed, signals.reopened])
def see_to_roles(user: User, **kwargs: Any) -> None:
    roles.look_again(user)
