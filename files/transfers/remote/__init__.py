"""What runs on the cluster for a transfer, as the person. It needs only the standard library of Python 3.6.

Each public function of `sending`, `receiving` and `copying` is one program. Its result is its last message, which has
an "outcome". `files.transfers.programs` packs them, and `clusters.ssh.programs` starts them.
"""
