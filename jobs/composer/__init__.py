"""The composer. The script is the only state: every field, block and check is a view of it, or a patch to it.

1. `context` holds what one person may ask for on one cluster.
2. `sources` opens a script: one of the `starters`, a `saved` draft or template, a file, or a job's `next_run`.
3. `editor` takes what the person did, and `composition` patches the script for `forms`, `sizes` and `blocks`.
4. `checks` lists its problems, and `editor` submits it.
"""
