from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class JobsConfig(AppConfig):
    name = "jobs"
    verbose_name = _("Jobs")

    def ready(self) -> None:
        from jobs import receivers  # noqa: F401
        from jobs.composer import sizes  # noqa: F401
        from jobs.notifications import notices  # noqa: F401
        from jobs.tracking import measuring, routines  # noqa: F401
