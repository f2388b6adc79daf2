"""Beat only sends tasks by name. Without Django's apps loaded, it needs half the memory."""

from celery import Celery

app = Celery("portal", fixups=[])
app.config_from_object("portal.settings", namespace="CELERY")
