"""An account with sudo or scheduler rights is opened only by a key that its owner added.

`finding` asks the cluster, `gate` does so before the portal acts as someone, and `survey` does so for many at once.
`leaving` takes whoever is found out of the CA, and tells them.
"""
