"""Who may have what. This package records decisions, and `clusters.access` makes them true.

1. `admission` takes a request for an account, with a login name that `login_names` allows.
2. `inbox` brings it to its approvers, whom `supervision` knows, and `decisions` approves or declines it.
   With it the student joins a `first_project`.
3. `memberships` does the same for joining a project, `renewals` for a later expiry date, and `login_requests`
   for the first login of someone who was admitted without one.
4. `lifecycle` expires, suspends and reinstates.
"""
