from django.apps import AppConfig


class AdoptionConfig(AppConfig):
    name = "adoption"

    def ready(self) -> None:
        from adoption import shell_logins  # noqa: F401
        from adoption.importing import drafts  # noqa: F401
        from adoption.offboarding import receivers, roles, steps  # noqa: F401
