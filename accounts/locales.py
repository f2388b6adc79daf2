"""Each person's language and time zone, on pages and in mail."""

import functools
import zoneinfo
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone, translation

from accounts.models import AccountRequest, User

ZONE_COOKIE = "time_zone"


@functools.cache
def zones() -> frozenset[str]:
    return frozenset(zoneinfo.available_timezones() - {"localtime"})


class LocaleMiddleware:
    """What a person has chosen comes before what their browser says."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if language := getattr(request.user, "language", ""):
            translation.activate(language)
        zone = getattr(request.user, "time_zone", "") or request.COOKIES.get(ZONE_COOKIE)
        with timezone.override(zone if zone and zone in zones() and not request.path.startswith("/api/") else None):
            return self.get_response(request)


@contextmanager
def as_read_by(address: str) -> Iterator[None]:
    """Not as whoever caused the message, who is seldom its reader. An applicant reads the language they applied in."""
    reader = User.objects.addressable().filter(email=address)
    language, zone = reader.values_list("language", "time_zone").first() or ("", "")
    if not language:
        language = AccountRequest.objects.filter(email=address).values_list("language", flat=True).last() or ""
    with translation.override(language or settings.LANGUAGE_CODE), timezone.override(zone or None):
        yield
