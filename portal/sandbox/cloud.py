"""What the cloud profile adds to the plain one: machines that are started, stopped, created and deleted."""

import shlex

from portal.sandbox.configuration import TEMPLATES, render, write
from portal.sandbox.layout import Layout

QUOTA = 3
"""Of machines that each cloud runs at once. The file etc/cloud.quota holds it, and is read at each boot."""


def write_cloud(layout: Layout) -> None:
    etc, first = layout.root / "etc", layout.first_port
    ports = {
        "p1_ports": f"{first + 10}-{first + 19}",
        "p2_ports": f"{first + 20}-{first + 29}",
        "created_port": first + 30,
    }
    write(etc / "cloud.conf", render("cloud/nodes.conf", layout, **ports))
    variables = [f"{name}={shlex.quote(value)}\n" for name, value in layout.environment.items()]
    write(etc / "cloud.env", "".join(variables))
    write(etc / "cloud.quota", f"{QUOTA}\n")
    for action in ("resume", "suspend", "autoscale"):
        write(layout.root / f"bin/cloud-{action}", (TEMPLATES / "cloud/provider.sh").read_text(), 0o755)
