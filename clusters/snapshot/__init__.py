"""What the status pages know of a cluster.

1. `poll` reads the queue, nodes and partitions, helped by `unlisted_nodes` and `whole_nodes`.
2. `catalog` reads what changes seldom, such as associations and modules.
3. `capacity`, `routing`, `standing` and `policy` work out what is free and who may use it. `cache` keeps that for
   each poll.
4. `privacy` and `visibility` decide what one person may see, and `queue_page` gives a page of that.
"""
