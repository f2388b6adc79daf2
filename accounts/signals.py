"""How this app speaks to those above it. Receivers run inside the sender's transaction, except where said."""

from django.dispatch import Signal

admitted = Signal()
"""`user` is to have a login named `user.username`: just approved, or renamed because the first was taken."""

login_granted = Signal()
"""Staff have approved the login `name` for `user`. A receiver that cannot make it raises Conflict."""

access_changed = Signal()
"""`user` joined or left a project, changed their SSH keys, or had their account closed or reopened."""

membership_ended = Signal()
"""`membership` had been granted, and has been revoked or left, or has expired."""

closed = Signal()
"""`user` was suspended by `actor`, or with None has expired. If `cancel_jobs`, `reason` is why their jobs must end."""

reopened = Signal()
"""`user` was reinstated, or given a later expiry date, and may sign in again."""

supervisor_corrected = Signal()
"""`wrong` was named as the supervisor of `user` by mistake. Handing a student over is no correction."""

vet_login_name = Signal()
"""Someone wants the login `name`. A receiver objects by raising ValidationError. Sent outside any transaction."""

vet_sign_up = Signal()
"""Someone wants the public form. A receiver closes it by raising PermissionDenied."""

directory_named = Signal()
"""`user` has just signed in with an entry of the site's directory that names these Unix `logins`, and maybe a `uid`."""

directory_visited = Signal()
"""An unlinked entry has signed in, with `logins`, `addresses` and `uid`. A receiver may give the person it is."""
