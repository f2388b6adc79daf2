from django.apps import AppConfig


class AllocationsConfig(AppConfig):
    name = "allocations"

    def ready(self) -> None:
        from allocations import receivers  # noqa: F401
        from allocations.ledger import gpu_use, importing  # noqa: F401
