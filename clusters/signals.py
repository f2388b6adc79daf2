from django.dispatch import Signal

polled = Signal()
"""`cluster`'s whole queue was read: `reports`, as of `asked_at`. Sent outside any transaction."""

disowned = Signal()
"""`login` is about to be deleted, since it was never shown to be its person's. Sent inside the transaction."""

undoing = Signal()
"""`login`'s link is being undone. A receiver answers True while it has yet to give back something that it took."""

comparing = Signal()
"""`cluster` is being compared with a restored backup. Sent outside any transaction. ClusterError fails that."""

retired = Signal()
"""`cluster` has been retired. Sent inside the transaction."""

brought_back = Signal()
"""`cluster` is no longer retired. Sent inside the transaction."""
