import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
application = get_wsgi_application()

# Import every view before gunicorn forks, and keep the collector off those pages, so that workers share them.
reverse("home")
gc.freeze()
