"""What runs on the cluster, as the folder's owner. It needs only the standard library of Python 3.6."""
