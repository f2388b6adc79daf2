from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.urls import reverse
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from accounts.auth import rate_limits
from accounts.mail.outbox import queue_mail
from accounts.models import User
from accounts.models.renewal import renewal_path


class PasswordLinks(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        """Such a link is mailed, and signs its holder in, so it ends with the person's links or their sessions."""
        return super()._make_hash_value(user, timestamp) + user.session_salt + user.link_salt


password_links = PasswordLinks()


@transaction.atomic
def send_password_link(address: str) -> None:
    """Unlike Django's own form, this serves people with no password yet: it is how a professor gets one."""
    rate_limits.MAIL_BY_RECIPIENT.spend(address)
    user = User.objects.filter(email__iexact=address).first()
    if user and not user.is_active:
        queue_mail(user.email, "accounts/mail/closed.txt", person=user, path=renewal_path(user))
    elif user:
        mail_password_link(user)


def mail_password_link(user: User) -> None:
    queue_mail(user.email, "accounts/mail/password_link.txt", user=user, path=password_path(user))


def password_path(user: User) -> str:
    arguments = [urlsafe_base64_encode(force_bytes(user.pk)), password_links.make_token(user)]
    return reverse("password-set", args=arguments)
