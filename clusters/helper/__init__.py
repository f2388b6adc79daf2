"""The provisioning helper, which a site installs on its cluster. The portal runs it over SSH.

The operator login runs it as root through sudo, so it trusts nothing that it is sent. It needs only the standard
library of Python 3.6, and every action is safe to repeat. docs/provisioning.md has its protocol.
"""
