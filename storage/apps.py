from django.apps import AppConfig


class StorageConfig(AppConfig):
    name = "storage"

    def ready(self) -> None:
        from storage.project_folders import bookmarks, making  # noqa: F401
        from storage.quotas import checks  # noqa: F401
        from storage.scans import scanning  # noqa: F401
        from storage.sharing import steps  # noqa: F401
