from django.apps import AppConfig


class StorageConfig(AppConfig):
    name = "storage"

    def ready(self) -> None:
        from storage.quotas import checks  # noqa: F401
        from storage.scans import scanning  # noqa: F401
