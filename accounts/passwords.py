from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.urls import reverse
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from accounts import rate_limits
from accounts.models import User
from accounts.models.renewal import renewal_path
from accounts.outbox import queue_mail


@transaction.atomic
def send_password_link(address: str) -> None:
    """Unlike Django's own form, this serves people with no password yet: it is how a professor gets one."""
    rate_limits.MAIL_BY_RECIPIENT.spend(address)
    user = User.objects.filter(email__iexact=address).first()
    if user and not user.is_active:
        queue_mail(user.email, "accounts/mail/closed.txt", person=user, path=renewal_path(user))
    elif user:
        queue_mail(user.email, "accounts/mail/password_link.txt", user=user, path=password_path(user))


def password_path(user: User) -> str:
    arguments = [urlsafe_base64_encode(force_bytes(user.pk)), default_token_generator.make_token(user)]
    return reverse("password-set", args=arguments)
