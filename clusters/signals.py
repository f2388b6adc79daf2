from django.dispatch import Signal

polled = Signal()
"""`cluster`'s whole queue was read: `reports`, as of `asked_at`. Sent outside any transaction."""
