"""The review that follows a restore. Until it ends, the portal acts on nothing that the backup holds.

1. `holding.py` notes the restore, and `gate.py` keeps sessions, tokens and links from working.
2. Each cluster is compared (`clusters.access.restored`).
3. `access.py`, `credentials.py` and `work.py` list what waits, as the items of `items.py`.
4. Staff accept or refuse them all in one transaction (`deciding.py`), on a page or by `review_restore`.
"""
