"""Runs commands over SSH: pooled, under a deadline, and only on hosts whose key is pinned."""

from clusters.ssh.connection import Hop, HostKeyMismatch, LoginRefused, Route, SecondFactorAsked
from clusters.ssh.keys import CertificateCredential, Credential, KeyCredential
from clusters.ssh.pool import Pool
from clusters.ssh.shell import SshShell

__all__ = [
    "CertificateCredential",
    "Credential",
    "Hop",
    "HostKeyMismatch",
    "KeyCredential",
    "LoginRefused",
    "Pool",
    "Route",
    "SecondFactorAsked",
    "SshShell",
]
