import gc
import os
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
django_application = get_wsgi_application()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """A request on the Unix socket has no address of its own. The gateway says where it came from."""
    environ["REMOTE_ADDR"] = environ.get("REMOTE_ADDR") or environ.get("HTTP_X_PORTAL_PEER", "")
    environ["portal.lacks_gateway"] = "HTTP_X_PORTAL_PEER" not in environ
    return django_application(environ, start_response)


# Import every view before gunicorn forks, and keep the collector off those pages, so that workers share them.
reverse("home")
gc.freeze()
