"""The demo: the sandbox cluster, sample people and sample jobs, all put there by the portal's own services."""
