from django.apps import AppConfig


class FilesConfig(AppConfig):
    name = "files"

    def ready(self) -> None:
        from files import routines  # noqa: F401
        from files.transfers import uploads  # noqa: F401
