"""Makes each cluster agree with what was decided, and then proves that it does. `reconcile` runs these steps in order.

1. `grants` works out which accounts and groups each login should be in, from its projects' `entitlements`, and `specs`
   what its Unix account should be.
2. `taking` saves and blocks the associations that are to end.
3. `unix_accounts` makes, changes and locks accounts, by the helper or through the staff's `checklist`.
4. `giving` grants associations, with what `newcomers` start with, and `closures` sees suspensions through.
5. `proof` logs in as the person, and tries a dry run.

For accounts that were there before the portal: `joining`, `claims`, `ownership` and `unlinking`. `drift` reports
where the cluster has come to differ, and `restored` stands in for all of this after a restore.

`projects` and `archiving` record what staff decide about a project.
"""
