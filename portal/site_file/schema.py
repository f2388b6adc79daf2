"""Every key that a site file may have. A key that is left out changes nothing, so the defaults here are never used.

The values of a row are checked later, by its model.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from django.core.exceptions import ValidationError
from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

from clusters.ssh.keys import read_host_key
from interactive.catalog import OWN_APPS
from jobs.composer.blocks.snippets import parameter_field


def _without_nul(text: Any) -> Any:
    if isinstance(text, str) and "\0" in text:
        raise ValueError("expected text with no NUL character")
    return text


def _matching(pattern: str, expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"expected {expected}")
        return text

    return AfterValidator(check)


Text = Annotated[str, AfterValidator(_without_nul)]
HostKey = Annotated[Text, AfterValidator(read_host_key)]
SiteOption = Annotated[str, _matching(r"[a-z][\w-]*=?", 'such as "x11", or "image=" for one that takes a value')]
AppName = Annotated[str, _matching(r"[a-z][a-z0-9-]{0,49}", "a name of lower-case letters, digits and hyphens")]
VariableName = Annotated[str, _matching(r"[a-z_][a-z0-9_]*", "the name of a shell variable, in lower case")]


class Keys(BaseModel):
    model_config = ConfigDict(strict=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, table: Any) -> Any:
        """Unlike extra="forbid", it can say which keys there are."""
        if isinstance(table, Mapping) and (unknown := [key for key in table if key not in cls.model_fields]):
            details = {"key": unknown[0], "known": ", ".join(sorted(cls.model_fields))}
            raise PydanticCustomError("unknown_key", "unknown key '{key}'; the keys here are {known}", details)
        return table


class SiteKeys(Keys):
    name: Text = ""
    logo: Text = ""
    accent: Text = ""
    instructions: Text = ""
    usage_policy: Text = ""
    acknowledgement: Text = ""
    staff_decide_too: bool = False
    account_days: int = 0
    remind_days: int = 0
    escalate_days: int = 0


class PersonKeys(Keys):
    username: Text = ""
    name: Text = ""
    email: Text = ""
    affiliation: Text = ""
    is_supervisor: bool = False
    is_staff: bool = False


class SizeKeys(Keys):
    name: Text = ""
    partition: Text = ""
    gpu_type: Text = ""
    gpus: int = 0
    cpus: int = 0
    memory: Text = ""
    is_offered: bool = False


class ParameterKeys(Keys):
    name: VariableName
    label: Text = ""
    type: Literal["integer", "choice", "boolean", "text"]
    min: int = 0
    max: int = 0
    choices: list[Annotated[Any, AfterValidator(_without_nul)]] = []
    default: Any = None

    @model_validator(mode="after")
    def _choice_has_choices(self) -> Self:
        if self.type == "choice" and not self.choices:
            raise PydanticCustomError("at_key", "expected a list with at least one choice", {"key": "choices"})
        return self

    @model_validator(mode="after")
    def _default_fits(self) -> Self:
        if "default" in self.model_fields_set:
            try:
                parameter_field(self.model_dump(exclude_unset=True)).clean(self.default)
            except ValidationError as error:
                raise PydanticCustomError("at_key", "{why}", {"key": "default", "why": error.messages[0]}) from None
        return self


class SnippetKeys(Keys):
    slug: Text = ""
    title: Text = ""
    description: Text = ""
    apply: Text = ""
    restore: Text = ""
    parameters: list[ParameterKeys] = []


class AutoscalingKeys(Keys):
    partition: Text = ""
    constraint: Text = ""
    max_nodes: int = 0
    max_nodes_per_job: int = 0


class TemplateKeys(Keys):
    name: Text = ""
    description: Text = ""
    script: Text = ""


class ComposerKeys(Keys):
    scratch: Text = ""
    mpirun_flags: Text = ""
    srun_flags: Text = ""
    site_options: list[SiteOption] = []
    gpu_memory_gb: dict[Text, int] = {}
    chunks_span_vnodes: bool = False
    sizes: list[SizeKeys] = []
    propose_sizes: bool = False
    snippets: list[SnippetKeys] = []
    autoscaling: list[AutoscalingKeys] = []
    templates: list[TemplateKeys] = []


class ChartKeys(Keys):
    title: Text = ""
    unit: Text = ""
    query: Text = ""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.title and self.query):
            raise ValueError("expected a title and a query")
        return self


class AppKeys(Keys):
    name: AppName
    title: Text = ""
    description: Text = ""
    setup: Text = ""
    command: Text = ""
    listens: Literal["socket", "port"] = "socket"

    @model_validator(mode="after")
    def _has_a_command(self) -> Self:
        is_changed = "command" in self.model_fields_set or self.name not in (app.name for app in OWN_APPS)
        if is_changed and not self.command.strip():
            raise ValueError("expected a command, which starts the app")
        return self


class JobKeys(Keys):
    stuck_minutes: int = 0
    session_minutes: int = 0
    sessions_per_person: int = 0
    session_idle_minutes: int = 0
    session_partitions: list[Text] = []
    session_apps: list[AppName] = []
    session_notes: Text = ""
    apps: list[AppKeys] = []
    terminals_per_person: int = 0
    terminal_idle_minutes: int = 0
    prometheus_url: Text = ""
    grafana_url: Text = ""
    charts: list[ChartKeys] = []
    gpu_use_query: Text = ""
    accounting_log: Text = ""


class FileSystemKeys(Keys):
    name: Text
    path: Text
    method: Literal["auto", "quota", "lustre", "gpfs", "df", "command", "none"] = "auto"
    quota_of: Literal["user", "group", "folder"] = "user"
    project: Text = ""
    command: Text = ""


class StorageKeys(Keys):
    file_systems: list[FileSystemKeys] = []
    quota_commands: dict[AppName, Text] = {}
    shares_from_private_folders: bool = False


class BookmarkKeys(Keys):
    name: Text
    path: Text


class ClusterKeys(Keys):
    slug: Text = ""
    name: Text = ""
    scheduler: Text = ""
    host: Text = ""
    port: int = 0
    host_keys: list[HostKey] = []
    jump_host: Text = ""
    jump_port: int = 0
    jump_user: Text = ""
    jump_host_keys: list[HostKey] = []
    operator: Text = ""
    identity: Text = ""
    helper: Text = ""
    helper_needs_sudo: bool = False
    change_hook: Text = ""
    confirms_on_node: bool = False
    default_account: Text = ""
    default_account_for_all: bool = False
    is_read_only: bool = False
    is_retired: bool = False
    is_switched_off: bool = False
    hides_others_jobs: bool = False
    poll_seconds: int = 0
    follow_seconds: int = 0
    preemptible_partitions: list[Text] = []
    storage_notes: Text = ""
    bookmarks: list[BookmarkKeys] = []
    trash_days: int = 0
    composer: ComposerKeys = ComposerKeys()
    jobs: JobKeys = JobKeys()
    storage: StorageKeys = StorageKeys()


class PartitionKeys(Keys):
    cluster: Text = ""
    name: Text = ""
    account: Text = ""
    group: Text = ""


class AccountKeys(Keys):
    cluster: Text = ""
    name: Text = ""


class ProjectKeys(Keys):
    slug: Text = ""
    name: Text = ""
    description: Text = ""
    acknowledgement: Text = ""
    coordinators: list[Text] = []
    parent: Text = ""
    accounts: list[AccountKeys] = []
    partitions: list[PartitionKeys] = []


class SiteFile(Keys):
    site: SiteKeys = SiteKeys()
    people: list[PersonKeys] = []
    clusters: list[ClusterKeys] = []
    projects: list[ProjectKeys] = []
