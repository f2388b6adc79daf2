"""What was deleted, and can still be restored.

1. An operation renames entries into a private folder on their own disk (`files.remote.placing`).
2. `records` keeps a row for each entry that the cluster reports there.
3. `services` restores or empties them by further operations, when asked or when their time is up.
"""
