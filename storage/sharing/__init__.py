"""A person shares a folder, by ACLs that are set as that person.

1. `services`: they ask to share it, or to take it back. `recipients` says with whom they may.
2. `steps`: the worker carries that out, checks each share again now and then, and ends those that no longer hold.
   `people` says which of them must end because somebody has left.
3. `reach`: the page reads back who can really reach the folder.

`program` sends `remote` to the cluster, where all the work on files is done. `answers` checks what comes back,
and `words` explains the refusals.
"""
