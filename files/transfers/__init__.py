"""Moves files between a person's computer and a cluster, and between clusters. No byte passes through a web thread.

1. The gateway passes a request's head to a view, which checks it like any other and answers with one of `orders`.
2. The gateway runs the order's program on the cluster as the person. The programs are in `remote`.
3. A download's bytes go to the client. Any other end goes back to the web process, and `outcomes` has its words.

`uploads` keeps the record of those that go in pieces, and sweeps up after them. `relays` go between two clusters.
"""
