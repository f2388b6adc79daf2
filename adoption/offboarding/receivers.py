from typing import Any

from django.dispatch import receiver

from accounts import signals
from adoption.offboarding import homes


@receiver(signals.reopened)
def cancel_plans(**kwargs: Any) -> None:
    homes.end_for_the_reinstated()
