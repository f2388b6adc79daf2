from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class AccountsConfig(AppConfig):
    name = "accounts"
    verbose_name = _("People and projects")

    def ready(self) -> None:
        from accounts.append_only import protect_audit_log

        post_migrate.connect(protect_audit_log, sender=self)
