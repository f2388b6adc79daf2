"""When each person last used the portal or a cluster."""

from datetime import date

from django.db.models import DateField, F, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce, Greatest, NullIf, TruncDate

from accounts.models import User
from clusters.models import Login

# On SQLite the greatest of a date and null is null, so this stands in for null.
NEVER = Value(date.min, DateField())


def with_last_activity(people: QuerySet[User]) -> QuerySet[User]:
    """Adds `last_active_on`: the latest day of a sign-in to the portal, a job or a shell login. None is unknown."""
    logins = Login.objects.filter(user=OuterRef("pk")).order_by(F("last_active_on").desc(nulls_last=True))
    days = (TruncDate("last_login"), Subquery(logins.values("last_active_on")[:1]))
    latest = Greatest(*(Coalesce(day, NEVER) for day in days))
    annotated: QuerySet[User] = people.annotate(last_active_on=NullIf(latest, NEVER))
    return annotated
