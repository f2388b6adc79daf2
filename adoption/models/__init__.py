from adoption.models.activity import ShellLog
from adoption.models.imports import Arrivals, Import
from adoption.models.offboarding import HomeCopy, HomeSurvey, Offboarding, SchedulerRoles
from adoption.models.review import GroupReview, Review, ReviewCalendar

__all__ = [
    "Arrivals",
    "GroupReview",
    "HomeCopy",
    "HomeSurvey",
    "Import",
    "Offboarding",
    "Review",
    "ReviewCalendar",
    "SchedulerRoles",
    "ShellLog",
]
