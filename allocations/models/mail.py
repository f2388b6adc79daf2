from django.db import models

from accounts.models import User


class MonthlyMail(models.Model):
    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    is_wanted = models.BooleanField(default=True)
    sent_for = models.DateField(null=True, help_text="The first day of the last month that was dealt with.")

    def __str__(self) -> str:
        return str(self.user)
