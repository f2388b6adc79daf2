"""A real Slurm cluster on this host, on loopback, for the demo and the tests."""

from portal.sandbox.cluster import Sandbox
from portal.sandbox.layout import SandboxError

__all__ = ["Sandbox", "SandboxError"]
