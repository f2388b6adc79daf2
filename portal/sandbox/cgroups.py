"""Keeps slurmd away from the machine's cgroups.

slurmd loads a cgroup plug-in even where nothing is to use one, and the plug-in for cgroup v2 at once asks systemd for a
scope of its own.
"""

import subprocess

from clusters.schedulers.slurm.releases import is_at_least
from portal.sandbox.layout import Layout

CAN_BE_DISABLED_SINCE = (24, 5)


def cgroup_conf(layout: Layout) -> str:
    version = subprocess.check_output(["slurmd", "-V"], env=layout.environment, text=True).split()[-1]
    if is_at_least(version, CAN_BE_DISABLED_SINCE):
        return "CgroupPlugin=disabled\n"
    # The plug-in for v1 does nothing until it is used, whichever version the machine has.
    return f"CgroupPlugin=cgroup/v1\nCgroupMountpoint={layout.root}/no-cgroups\n"
