"""Why a mail was not sent: the kind of cause, and what the server or the network said."""

import re
import smtplib
import socket
import ssl

from django.utils.encoding import force_str

from accounts.models import Mail

Cause = Mail.Cause
LONGEST_REPLY = 1000
# The narrowest first: the errors of smtplib and of ssl are all OSErrors.
CAUSES: list[tuple[type[Exception] | tuple[type[Exception], ...], Cause]] = [
    (smtplib.SMTPAuthenticationError, Cause.SIGN_IN),
    (smtplib.SMTPSenderRefused, Cause.SENDER),
    (smtplib.SMTPRecipientsRefused, Cause.RECIPIENT),
    (smtplib.SMTPResponseException, Cause.REFUSED),
    ((smtplib.SMTPServerDisconnected, TimeoutError, ConnectionResetError, BrokenPipeError), Cause.NO_ANSWER),
    (ssl.SSLError, Cause.TLS),
    (smtplib.SMTPException, Cause.SIGN_IN),
    (socket.gaierror, Cause.NO_HOST),
    (OSError, Cause.UNREACHABLE),
]
SIGN_IN_FIRST = 530


def cause_of(error: Exception) -> Cause:
    codes = [code for code, _text in _replies(error)]
    if codes and all(400 <= code < 500 for code in codes):
        return Cause.LATER
    if SIGN_IN_FIRST in codes:
        return Cause.SIGN_IN
    if isinstance(error, smtplib.SMTPNotSupportedError) and "STARTTLS" in str(error):
        return Cause.TLS
    return next((cause for kinds, cause in CAUSES if isinstance(error, kinds)), Cause.MALFORMED)


def reply_of(error: Exception) -> str:
    """Never empty, since a mail with no error counts as not yet tried."""
    if replies := _replies(error):
        words = "; ".join(f"{code} {force_str(text, errors='replace')}" for code, text in replies)
    elif isinstance(error, ssl.SSLError):
        words = getattr(error, "verify_message", "") or (getattr(error, "reason", "") or "").replace("_", " ").lower()
    elif isinstance(error, OSError):
        words = error.strerror or str(error)
    else:
        words = ""
    # A spam filter may quote the link that it objects to, and that link may set a password.
    words = re.sub(r"\S*/(?:password|apply|claim|renew|new-address|restore)/\S+", "[link]", words[:LONGEST_REPLY])
    return words.replace("\0", "") or str(cause_of(error).label)


def is_permanent(error: Exception) -> bool:
    """Only a refusal of the recipient: a wrong password or sender is the site's to mend, and the mail waits."""
    return cause_of(error) in (Cause.RECIPIENT, Cause.MALFORMED)


def _replies(error: Exception) -> list[tuple[int, bytes | str]]:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return list(error.recipients.values())
    if isinstance(error, smtplib.SMTPResponseException):
        return [(error.smtp_code, error.smtp_error)]
    return []
