"""What is set in the console or the site file comes first, then the settings, then the portal's own look."""

from dataclasses import dataclass

from django.conf import settings
from django.urls import reverse

from accounts.models import Site


@dataclass(frozen=True)
class Brand:
    """Each address is empty if the site has no such thing."""

    name: str
    logo_url: str
    accent_url: str
    policy_url: str

    @classmethod
    def of(cls, site: Site) -> "Brand":
        return cls(
            name=site.shown_name,
            logo_url=_logo_url(site),
            accent_url=reverse("accent", args=[site.accent.removeprefix("#").lower()]) if site.accent else "",
            policy_url=settings.PORTAL_POLICY_URL or (reverse("policy") if site.usage_policy else ""),
        )


def _logo_url(site: Site) -> str:
    if site.logo:
        return f"{reverse('logo')}?name={site.logo}"
    return reverse("logo") if settings.PORTAL_LOGO else ""
