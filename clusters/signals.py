from django.dispatch import Signal

polled = Signal()
"""`cluster`'s whole queue was read: `reports`, as of `asked_at`. Sent outside any transaction."""

disowned = Signal()
"""`login` is about to be deleted, since it was never shown to be its person's. Sent inside the transaction."""
