"""What the cloud profile adds to the plain one: machines that are started, stopped, created and deleted."""

import shlex

from portal.sandbox.configuration import TEMPLATES, render, write
from portal.sandbox.layout import Layout

QUOTA = 3
"""Of machines that each cloud runs at once. The file etc/cloud.quota holds it, and is read at each boot."""


def write_cloud(layout: Layout) -> None:
    etc, first = layout.root / "etc", layout.first_port
    nodes = render(
        "cloud/nodes.conf", layout, p1_ports=f"{first + 10}-{first + 19}", p2_ports=f"{first + 20}-{first + 29}"
    )
    write(etc / "cloud.conf", nodes)
    variables = layout.environment | {"FIRST_CREATED_PORT": str(first + 30), "LAST_CREATED_PORT": str(first + 39)}
    write(etc / "cloud.env", "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items()))
    write(etc / "cloud.quota", f"{QUOTA}\n")
    for action in ("resume", "suspend", "autoscale"):
        write(layout.root / f"bin/cloud-{action}", (TEMPLATES / "cloud/provider.sh").read_text(), 0o755)
