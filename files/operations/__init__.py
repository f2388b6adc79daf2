"""Copying, moving, packing, unpacking and deleting, which may take hours and so run on the cluster by themselves.

1. `services` checks what is asked and records it, unless it `overlaps` with another.
2. `following` starts it, at most once, and reads how it is doing. The program itself is in `files.remote`,
   and `reports` checks what it says.
3. `words` says what it is, and what went wrong. `panel` picks those that a folder's page shows.
"""
