"""Takes over the users of a cluster that is in use. No step changes anything on the cluster.

1. `survey` reads the cluster and the directory, in a fixed number of commands. `drafts` has a worker do that.
2. `table` reads the staff's own list of names, addresses and supervisors, and `corrections` holds what they change.
3. `plan` works out from those what would be made: `people`, then `projects` and their members, then `supervisors`.
4. `applying` makes it all in one transaction, and keeps a `record`, from which `undoing` takes it back.

Afterwards `drafts` keeps looking for what is made by hand. `adoption.invitations` brings the people in.
"""
