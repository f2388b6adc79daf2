"""Commands that come first on the cluster's PATH. One cuts SSH around the real `sbatch`; one removes the guard."""

from benchmarks.installation import Installation

CUTS = ("before", "during", "after", "unreceipted")

SBATCH = r"""#!/bin/bash
script=${*: -1}
cut=$(sed -n 's/^# cut: //p' -- "$script" 2>/dev/null)
[ -n "$cut" ] && /bin/mkdir "$script.cut" 2>/dev/null || exec /usr/bin/sbatch "$@"
sshd=$$
until [ "$sshd" -le 1 ] || [[ $(</proc/$sshd/comm) = sshd* ]]; do sshd=$(($(ps -o ppid= -p "$sshd"))); done
hang_up() { [ "$sshd" -le 1 ] || kill -KILL "$sshd"; }
case $cut in
  before) hang_up; sleep 6; exec /usr/bin/sbatch "$@" ;;
  during) hang_up & exec /usr/bin/sbatch "$@" ;;
  after) /usr/bin/sbatch "$@"; status=$?; hang_up; exit $status ;;
  # As when the login node dies: the whole session ends, with the job submitted and no receipt written.
  unreceipted) /usr/bin/sbatch "$@" || exit; hang_up; kill -KILL 0 ;;
esac
"""
# A ticket guards because `mkdir` fails when it has been made before.
MKDIR = r"""#!/bin/bash
exec /bin/mkdir -p "$@"
"""


def arm_cuts(site: Installation) -> None:
    _put_first(site, "sbatch", SBATCH)


def remove_the_guard(site: Installation) -> None:
    _put_first(site, "mkdir", MKDIR)


def _put_first(site: Installation, name: str, program: str) -> None:
    """In the sandbox's own /etc."""
    site.as_root('install -D /dev/stdin "/etc/faults/$1"', name, stdin=program)
    site.as_root("echo 'PATH=/etc/faults:$PATH' >/etc/profile.d/faults.sh")
