"""Who may have what. This package records decisions, and `clusters.access` makes them true.

1. `admission` takes a request for an account, with a login name that `login_names` allows.
2. `inbox` brings it to its approvers, whom `supervision` knows, and `decisions` approves or declines it.
3. `memberships` does the same for joining a project, and `renewals` for a later expiry date.
4. `lifecycle` expires, suspends and reinstates.
"""
