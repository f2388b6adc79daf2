"""A cluster's settings, which are the keys that it has in a site file.

1. `keys` says which of them a browser or the API may set, and `services` checks and saves those.
2. `forms` groups them for `views`, and `api` offers them to programs.
3. `retiring` has the pages that retire a cluster, bring it back and remove it.
"""
