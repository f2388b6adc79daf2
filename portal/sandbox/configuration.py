"""Writes a sandbox's configuration files, from the templates beside this module."""

import os
import secrets
import shutil
from pathlib import Path
from string import Template

from clusters.ssh.keys import generate_private_key, public_key_of
from portal.sandbox.cgroups import cgroup_conf
from portal.sandbox.layout import NODES, PATH, PORTS_PER_SANDBOX, Layout, Profile

TEMPLATES = Path(__file__).with_name("templates")
# Each only sets a variable, such as SAMPLE_CUDA=12.4.
SAMPLE_MODULES = [("sample-cuda", "11.8"), ("sample-cuda", "12.4"), ("sample-python", "3.12")]


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.touch(mode)
    path.chmod(mode)
    path.write_text(text)


def make_folder(path: Path, mode: int = 0o755) -> None:
    path.mkdir(exist_ok=True)
    path.chmod(mode)


def render(template: str, layout: Layout, **values: object) -> str:
    return Template((TEMPLATES / template).read_text()).substitute(
        {daemon: layout.port(daemon) for daemon in ("slurmctld", "slurmdbd", "mariadb", "sshd", *NODES)},
        root=layout.root,
        owner=layout.owner,
        host=layout.host_name,
        address=layout.slurm_address,
        **values,
    )


def of_profile(name: str, layout: Layout) -> str:
    """What the sandbox's profile adds to that file, if anything."""
    folders = [Profile.PLAIN, Profile.CLOUD] if layout.profile == Profile.CLOUD else [layout.profile]
    templates = [f"{folder}/{name}" for folder in folders]
    return "".join(render(template, layout) for template in templates if (TEMPLATES / template).exists())


def write_fixtures(layout: Layout) -> None:
    """What is made once: folders, secrets and stand-in GPU devices."""
    root = layout.root
    for name in ("bin", "dev", "etc", "home", "log", "run", "spool", "state", "tmp"):
        make_folder(root / name)
    for node in NODES:
        make_folder(root / "spool" / node)
        make_folder(root / "tmp" / node, 0o1777)
    make_folder(root / "tmp", 0o1777)  # The demo's scratch space.
    # Slurm sets CUDA_VISIBLE_DEVICES only where the GPU's file is a device.
    for index in range(4):
        (root / f"dev/gpu{index}").symlink_to(os.devnull)

    host_key = generate_private_key()
    write(root / "etc/host_key", host_key, 0o600)
    write(root / "etc/host_key.pub", public_key_of(host_key))
    write(root / "etc/munge.key", secrets.token_hex(64), 0o600)
    write(root / "etc/database.password", secrets.token_hex(16), 0o600)
    write(root / "etc/operator.pub", "")
    write(root / "etc/ca.pub", "")
    make_folder(root / "modulefiles")
    for name, version in SAMPLE_MODULES:
        make_folder(root / "modulefiles" / name)
        write(root / "modulefiles" / name / version, f"#%Module\nsetenv {name.upper().replace('-', '_')} {version}\n")
    if not layout.several_users:
        make_folder(layout.home(layout.owner), 0o700)


def write_configuration(layout: Layout) -> None:
    """What is written at every start, because the ports or the host's name may have changed."""
    etc = layout.root / "etc"
    kept_for_daemons = 40 if layout.profile == Profile.CLOUD else 20
    srun_ports = f"{layout.first_port + kept_for_daemons}-{layout.first_port + PORTS_PER_SANDBOX - 1}"
    mpi = "pmix" if _has_pmix() else "none"
    enforce = "ALL" if layout.profile == Profile.PLAIN else "NO"
    slurm = render("slurm.conf", layout, srun_ports=srun_ports, mpi=mpi, enforce=enforce)
    slurm += of_profile("slurm.conf", layout)
    if layout.accounting:
        password = (etc / "database.password").read_text()
        slurm += render("accounting.conf", layout) + of_profile("accounting.conf", layout)
        slurmdbd = render("slurmdbd.conf", layout, password=password) + of_profile("slurmdbd.conf", layout)
        write(etc / "slurmdbd.conf", slurmdbd, 0o600)
        write(etc / "init.sql", render("init.sql", layout, password=password), 0o600)
        write(etc / "my.cnf", render("my.cnf", layout))
    write(etc / "slurm.conf", slurm)
    write(etc / "cgroup.conf", cgroup_conf(layout))
    write(etc / "gres.conf", of_profile("gres.conf", layout))
    if layout.profile == Profile.HISTORY:
        write(etc / "job_submit.lua", of_profile("job_submit.lua", layout))

    variables = " ".join(f"{name}={value}" for name, value in layout.session_variables.items())
    identities = "sshd_several_users" if layout.several_users else "sshd_one_user"
    write(
        etc / "sshd_config",
        render("sshd_config", layout) + render(identities, layout, variables=variables, operator=layout.operator),
    )


def _has_pmix() -> bool:
    return any(Path("/usr/lib").glob("*/slurm*/mpi_pmix.so")) and shutil.which("mpirun", path=PATH) is not None
