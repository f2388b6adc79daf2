"""What runs on the cluster, as the folder's owner. It needs only the standard library of Python 3.6.

It is sent with each request, and nothing is installed. The modules load in this order, and so import only upwards.
"""

MODULES = ("acl", "tree", "journal", "grant", "checks", "changes", "reach", "main")
