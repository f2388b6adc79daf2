import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")

app = Celery("portal")
app.set_default()
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()

# Each sweep looks in the database for work that is due, so a lost message only delays it.
SWEEP_SECONDS = {
    "clusters.tasks.start_due_routines": 1,
    "jobs.tasks.start_due_submissions": 1,
    "accounts.tasks.send_mail": 2,
    "accounts.tasks.tidy": 3600,
}
app.conf.beat_schedule = {
    task: {"task": task, "schedule": seconds, "options": {"expires": 2 * seconds}}
    for task, seconds in SWEEP_SECONDS.items()
}
