from django.apps import AppConfig


class InteractiveConfig(AppConfig):
    name = "interactive"

    def ready(self) -> None:
        from interactive import routines  # noqa: F401
