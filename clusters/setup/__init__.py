"""Connecting a cluster.

1. `settings` saves how it is reached, and `host_keys` pins its key.
2. `instructions` gives the lines that its root runs, and `helper_archive` the helper that they install.
3. `diagnosis` tests each link, and `scheduler_settings` explains the site's own choices.
4. `opening` shows the cluster to everyone once it works.
5. Later, `rotation` replaces the portal's keys, and `retirement` takes the cluster out of use.
"""
