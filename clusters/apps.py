from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ClustersConfig(AppConfig):
    name = "clusters"
    verbose_name = _("Clusters")

    def ready(self) -> None:
        from clusters import (
            interventions,  # noqa: F401
            receivers,  # noqa: F401
        )
        from clusters.access import drift, reconcile  # noqa: F401
        from clusters.setup import opening  # noqa: F401
        from clusters.snapshot import (
            catalog,  # noqa: F401
            poll,  # noqa: F401
        )
