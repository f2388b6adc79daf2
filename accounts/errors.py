"""Services raise Django's PermissionDenied and ValidationError, and these."""


class Conflict(Exception):
    """The request was sound, but things have moved on. The message is for the person who asked."""


class TooManyAttempts(Exception):
    """A rate limit was reached. The message is for the person who asked."""


class ProviderFailed(Exception):
    """A provider of single sign-on gave no usable answer. The message is for the log."""
