"""Someone leaves. Nothing here logs in as them, so it works as well for a person who never signed in.

1. `lists` finds who may have left: dormant people, and those with no supervisor.
2. `preview` gathers what they hold, from the snapshots and from the helper's survey of each home.
3. `leaving` suspends them, and ends or passes on their keys, projects, roles and students.
4. `roles` reads their rights in the scheduler for the preview, and takes a coordinator's from any closed account.
5. `homes` records a plan to hand a home over or archive it, and cancels the plan if they are reinstated.
6. `steps` sees a plan through on the cluster: the lock, the notice, the waiting period and the copy.

`helper` is the portal's side of the helper's requests about homes.
"""
