from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class JobsConfig(AppConfig):
    name = "jobs"
    verbose_name = _("Jobs")

    def ready(self) -> None:
        from jobs import following, notices, receivers, usage  # noqa: F401
        from jobs.composer import sizes  # noqa: F401
