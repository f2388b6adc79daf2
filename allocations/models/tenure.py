from datetime import date

from django.db import models
from django.utils import timezone

from allocations.models.ledger import moment
from clusters.models import Login


class Tenure(models.Model):
    """For how long a login's owner has had its Unix name. Runs that ended earlier may be a namesake's."""

    login = models.OneToOneField(Login, models.CASCADE, primary_key=True, related_name="tenure")
    since = models.BigIntegerField(help_text="0 is from the beginning.")
    uids = models.JSONField(default=list, help_text="Others that the name had in that time.")
    is_confirmed = models.BooleanField(default=False, help_text="By staff. Otherwise it is what the cluster showed.")
    is_applied = models.BooleanField(default=False, help_text="The runs in the ledger have been divided by it.")

    def __str__(self) -> str:
        return str(self.login)

    @property
    def first_day(self) -> date | None:
        """In the site's time zone, as it was typed, wherever the reader is."""
        return timezone.localdate(moment(self.since), timezone.get_default_timezone()) if self.since else None
