"""What runs on the cluster for a transfer, as the person. It needs only the standard library of Python 3.6.

The result of each `@program` is its last message, which has an "outcome". `clusters.ssh.programs` starts them.
"""
