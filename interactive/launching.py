"""Writes the script of a session's job."""

import shlex
from dataclasses import asdict, dataclass
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import models
from django.http import QueryDict
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from gateway.messages import Kind
from interactive.catalog import App, script
from interactive.models import folder_of
from jobs import folders
from jobs.composer import markers
from jobs.composer.blocks.base import quote_path
from jobs.composer.blocks.environments import Conda, Modules, Virtualenv
from jobs.composer.checks.schedulers import form_for
from jobs.composer.composition import Composer
from jobs.composer.starters import with_partitions
from jobs.models import JobSettings


class Environment(models.TextChoices):
    NONE = "", _("As when I log in")
    MODULES = "modules", _("Modules")
    CONDA = "conda", _("Conda environment")
    VIRTUALENV = "virtualenv", _("Python virtualenv")
    CONTAINER = "container", _("Apptainer container")


# The composer's blocks, each with the field that takes the name.
BLOCKS = {
    Environment.MODULES: (Modules, "names"),
    Environment.CONDA: (Conda, "environment"),
    Environment.VIRTUALENV: (Virtualenv, "path"),
}
RELAY = """\
command -v python3 >/dev/null || {{ echo "A session needs python3 on the node." >&2; exit 127; }}
python3 -I -W ignore - {folder} "${job_id}" {listens} <<'END_OF_RELAY'
{source}END_OF_RELAY
"""
ENDS_HERE = "END_OF_APP"


@dataclass(frozen=True)
class Resources:
    """Whatever is given beside a size replaces that part of it."""

    seconds: int
    size: str = ""
    partition: str = ""
    account: str = ""
    cpus: int | None = None
    memory_mib: int | None = None
    gpus: int | None = None


@dataclass(frozen=True)
class Launch:
    app: App
    resources: Resources
    folder: str = "~"
    environment: str = Environment.NONE
    environment_name: str = ""

    @property
    def choices(self) -> dict[str, object]:
        place = {"folder": self.folder, "environment": str(self.environment), "environment_name": self.environment_name}
        return asdict(self.resources) | place


def write_script(composer: Composer, launch: Launch, session_id: UUID) -> str:
    """Raises ValidationError."""
    context, app = composer.context, launch.app
    header = composer.for_this_version(script(f"{context.cluster.scheduler}.sh"))
    header = with_resources(composer, header, app.name, launch.resources)
    relay = RELAY.format(
        folder=folder_of(session_id),
        job_id=context.dialect.job_shell.job_id,
        listens=app.listens,
        source=script("relay.py"),
    )
    parts = [
        header,
        f"cd && cd -- {shlex.quote(folders.normalise(launch.folder))} || exit\n",
        f"{app.setup.rstrip()}\n" if app.setup else "",
        _environment(composer, launch),
        markers.wrap("app", {"name": app.name}, _app(launch, has_gpus=bool(_gpus(composer, header)))),
        markers.wrap("relay", {}, relay),
    ]
    return composer.adopt("\n".join(filter(None, parts)))


def with_resources(composer: Composer, text: str, name: str, resources: Resources) -> str:
    context = composer.context
    allowed = JobSettings.of(context.cluster).session_partitions
    if usable := [offer.name for offer in context.open_offers if offer.name in allowed]:
        text = composer.set_fields(text, 0, {"partition": min(usable, key=allowed.index)})
    text = composer.set_fields(with_partitions(composer, text), 0, {"name": name, "time_seconds": resources.seconds})
    form = form_for(context, context.read(text).components[0])
    if resources.size:
        text = composer.set_fields(text, 0, form.change("size", QueryDict(urlencode({"size": resources.size}))))
    own = {
        "partition": resources.partition,
        form.cores_field: resources.cpus,
        "memory_mib": resources.memory_mib,
        "gpus_per_node": resources.gpus,
        "account": resources.account,
    }
    for field, value in own.items():
        text = composer.set_fields(text, 0, {field: value}) if value else text
    return text


def _gpus(composer: Composer, text: str) -> int:
    return composer.context.read(text).components[0].gpus_per_node or 0


def _environment(composer: Composer, launch: Launch) -> str:
    if launch.environment not in BLOCKS:
        return ""
    kind, field = BLOCKS[Environment(launch.environment)]
    block = kind(composer.context, {f"{kind.name}-{field}": launch.environment_name})
    if not block.is_valid():
        raise ValidationError({"environment_name": block.errors.as_data()[field]})
    return block.write(composer.context.read(""))


def _app(launch: Launch, *, has_gpus: bool) -> str:
    """The relay finds the app in its environment, so that no command line holds it."""
    command, shell = launch.app.command, 'exec "${SHELL:-bash}" -i'
    if launch.environment == Environment.CONTAINER:
        options = f'{"--nv " * has_gpus}--bind "$SESSION_DIR" {_image(launch.environment_name)}'
        shell = f"exec apptainer shell {options}"
        if launch.app.kind != Kind.TERMINAL:
            command = f"exec apptainer exec {options} bash -c {shlex.quote(command)}"
    variables = {"SESSION_APP": command} | ({"SESSION_SHELL": shell} if launch.app.kind == Kind.TERMINAL else {})
    return "".join(_assignment(name, text) for name, text in variables.items())


def _image(name: str) -> str:
    return quote_path(f"./{name}" if name.startswith("-") else name)


def _assignment(name: str, text: str) -> str:
    return f"read -r -d '' {name} <<'{ENDS_HERE}'\n{text.rstrip()}\n{ENDS_HERE}\nexport {name}\n"
