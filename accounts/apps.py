from django.apps import AppConfig
from django.db.models.signals import post_delete, post_migrate
from django.utils.translation import gettext_lazy as _


class AccountsConfig(AppConfig):
    name = "accounts"
    verbose_name = _("People and projects")

    def ready(self) -> None:
        from accounts.audit.append_only import protect_audit_log
        from accounts.auth.administrators import refuse_deleting_the_last

        post_migrate.connect(protect_audit_log, sender=self)
        post_delete.connect(refuse_deleting_the_last, sender=self.get_model("User"))
