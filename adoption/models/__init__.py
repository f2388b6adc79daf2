from adoption.models.activity import ShellLog
from adoption.models.imports import Arrivals, Import
from adoption.models.offboarding import HomeCopy, HomeSurvey, Offboarding

__all__ = ["Arrivals", "HomeCopy", "HomeSurvey", "Import", "Offboarding", "ShellLog"]
