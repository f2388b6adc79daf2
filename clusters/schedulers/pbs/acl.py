"""PBS's access lists, read as its server reads them: in order, and the first entry that matches decides.

An entry is [+|-]NAME, and a user's may be [+|-]NAME@HOST. A lone + or - says what holds for everyone else.
"""

from collections.abc import Callable

from clusters.schedulers.pbs.commands import call, output_of
from clusters.shell import Shell, bash

# The server knows a host by the name of the address that it connects from, which need not be its own name.
OWN_NAME = """
server=$(getent ahostsv4 "$1" | awk '{print $1; exit}')
own=$(PATH=$PATH:/usr/sbin:/sbin ip -o route get "$server" 2>/dev/null | sed -n 's/.* src \\([^ ]*\\).*/\\1/p')
name=$([ -z "$own" ] || getent hosts "$own" | awk '{print $2; exit}')
echo "${name:-$(hostname -f || hostname)}"
"""

Host = Callable[[], str]
"""Gives the name of the host that jobs are submitted from. Few lists need it, and finding it takes a command."""


def own_host(shell: Shell, server_host: str) -> str:
    return output_of("hostname", call(shell, *bash(OWN_NAME, server_host))).strip()


def user_in(entry: str) -> str:
    return entry.lstrip("+-").partition("@")[0]


def denies(entry: str) -> bool:
    return entry.startswith("-")


def admits_others(listed: list[str]) -> bool:
    return [entry for entry in listed if entry in ("+", "-")][-1:] == ["+"]


def entry_for(listed: list[str], user: str, host: Host) -> str | None:
    """The entry that decides for this user, if one names them."""
    return next((entry for entry in listed if user_in(entry) == user and applies_on(entry, host)), None)


def admits_user(listed: list[str], user: str, host: Host) -> bool:
    entry = entry_for(listed, user, host)
    return not denies(entry) if entry else admits_others(listed)


def admits_groups(listed: list[str], groups: list[str]) -> bool:
    entry = next((entry for entry in listed if entry.lstrip("+-") in groups), None)
    return not denies(entry) if entry else admits_others(listed)


def applies_on(entry: str, host: Host) -> bool:
    pattern = entry.partition("@")[2]
    return pattern in ("", "*") or _is_host(pattern, host())


def admits_host(listed: list[str], host: Host, server_host: str) -> bool:
    if not listed:
        return _is_host(server_host, host())
    entry = next((entry for entry in listed if _is_host(entry.lstrip("+-"), host())), None)
    return not denies(entry) if entry else admits_others(listed)


def _is_host(pattern: str, name: str) -> bool:
    pattern, name = pattern.lower(), name.lower()
    return name.endswith(pattern[1:]) if pattern.startswith("*") else name == pattern
