"""What Home tells each role.

1. `own_jobs`: a researcher's jobs, and those that failed lately.
2. `duties`: the requests that wait for an approver, a professor's group, and the clusters' tasks for staff.

Home refreshes itself, so each of these takes a fixed number of queries.
"""
