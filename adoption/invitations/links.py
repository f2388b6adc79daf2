"""An invitation's link. It ends with the person's other mailed links, with their address, and with the proof."""

from datetime import timedelta

from django.core import signing
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from adoption.invitations.standing import invitable
from clusters.models import Cluster, ImportedLogin, Login

ACCEPT_WITHIN = timedelta(days=14)
SALT = "adoption.invitation"


def path_for(login: Login) -> str:
    return reverse("join", args=[_signer().sign(f"{login.pk.hex}.{_seal(login)}")])


def login_for(token: str) -> Login | None:
    try:
        pk, _dot, seal = _signer().unsign(token, max_age=ACCEPT_WITHIN).partition(".")
    except signing.BadSignature:
        return None
    waiting = invitable(ImportedLogin.objects.filter(cluster__in=Cluster.objects.connected())).values("login")
    login = Login.objects.filter(pk=pk, pk__in=waiting).select_related("user", "cluster", "imported").first()
    return login if login and constant_time_compare(seal, _seal(login)) else None


def _signer() -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=SALT, sep=".")


def _seal(login: Login) -> str:
    person = login.user
    return salted_hmac(SALT, f"{person.pk} {person.link_salt} {person.email}", algorithm="sha256").hexdigest()[:20]
