"""What every scheduler implements. Any method of Scheduler may raise ClusterError."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol

from clusters.schedulers.accounting import Accounting
from clusters.schedulers.associations import AccountProfile
from clusters.schedulers.scripts import Component, Flavour, JobShell, Reading
from clusters.schedulers.site import Privacy, SiteSetting
from clusters.schedulers.submit_lines import Given, Invocation, SubmitRecord
from clusters.schedulers.values import (
    AssociationSet,
    CatalogReport,
    Consumption,
    DryRun,
    Installation,
    JobReport,
    NodeReport,
    PartitionReport,
    Restriction,
    Rows,
    SubmitReply,
)
from clusters.shell import Command


class Scheduler(Protocol):
    """A scheduler, reached through one user's shell."""

    def installation(self) -> Installation: ...

    def nodes(self) -> list[NodeReport]: ...

    def partitions(self) -> list[PartitionReport]: ...

    def named_nodes(self, names: Sequence[str]) -> list[NodeReport]:
        """Those that it tells of only when asked by name, as Slurm may of cloud nodes that are off."""

    def address_of(self, node: str) -> str:
        """The name or address at which the scheduler itself reaches that node."""

    def with_use(self, partitions: list[PartitionReport], reports: list[JobReport]) -> list[PartitionReport]:
        """Each with what the queue's jobs take of its limits, where those limits are the partition's own."""

    def queue(self, job_ids: Collection[str] | None = None) -> list[JobReport]:
        """Every job that the scheduler still holds, and perhaps just-ended ones. Unknown ids are left out."""

    def history(self, job_ids: Collection[str]) -> list[JobReport]: ...

    def history_of(self, owners: Collection[str], since: datetime) -> list[JobReport]: ...

    def earlier_runs(self, job_ids: Collection[str]) -> list[JobReport]:
        """How each run ended that was followed by a requeue. Empty where the history keeps only the last run."""

    def consumption(self, job_ids: Collection[str]) -> dict[str, Consumption]:
        """Of jobs that have ended, from the history, by the id of each job or member."""

    def accounting(self, log_folder: str = "", only_of: str = "") -> Accounting | None:
        """None where it keeps no record. `log_folder` is that of PBS's accounting log, and `only_of` a user."""

    def submit_record(self, job_id: str, owner: str, not_after: datetime) -> SubmitRecord:
        """For the job's owner alone. A job of that id that was submitted later than `not_after` is another job."""

    def requeue(self, job_id: str) -> None:
        """Stops a running job, and queues it again under the same id. Of an array, only the tasks that run."""

    def cancel(self, job_id: str) -> None: ...

    def cancel_all(self, owner: str) -> None: ...

    def hold(self, job_id: str, *, as_staff: bool = False) -> None:
        """The owner cannot release a hold by staff. This and the three below may succeed and change nothing."""

    def release(self, job_id: str, *, as_staff: bool = False) -> None: ...

    def drain(self, node: str, reason: str) -> None:
        """Its running jobs finish, and it takes no new ones."""

    def resume(self, node: str) -> None: ...

    def may_manage(self, user: str) -> bool:
        """Whether they may change who has access."""

    def administrators(self, among: Collection[str]) -> set[str]:
        """Those of these users who have an AdminLevel, or are PBS operators or managers."""

    def coordinators(self) -> dict[str, list[str]]:
        """By user, in lower case, the accounts whose associations they may change, with those below them."""

    def add_coordinator(self, accounts: Collection[str], user: str) -> None: ...

    def remove_coordinator(self, accounts: Collection[str], user: str) -> None: ...

    def associations(self, closed: Collection[str] = ()) -> list[AssociationSet]:
        """The only proof of the changes below, which may fail silently or fail having worked.

        For the users in `closed` it gives every right to submit, even one that is no account's, and `outlives_block`.
        """

    def account_profiles(self) -> list[AccountProfile]:
        """Each parent comes before its children. Empty where there are no accounts."""

    def last_jobs(self, users: Collection[str], since: datetime) -> dict[str, datetime]:
        """When each of those last had a job, as far as the history goes. It leaves out those who had none."""

    def limited_users(self) -> list[AssociationSet]:
        """The rights that are no account's, where a user has a limit of their own that a block would replace.

        It may be as old as this object's first command.
        """

    def usual_rows(self, account: str, members: Collection[Rows]) -> Rows:
        """For `restore` to make for a new member: what most of these have, and nobody's special privilege."""

    def add_associations(self, account: str, users: Collection[str]) -> None: ...

    def block(self, account: str, users: Collection[str]) -> None:
        """Refuse new jobs, and leave those already in the queue."""

    def without_block(self, rows: Rows, earlier: Rows) -> Rows:
        """An association's rows with the block taken off, given what they were before it. Runs no command."""

    def restore(self, account: str, users: Collection[str], rows: Rows, present: Rows) -> None:
        """Makes each of `rows` that is not `present`, and takes the block off the others."""

    def set_default_account(self, account: str, user: str) -> None: ...

    def remove_association(self, account: str, user: str) -> None: ...

    def catalog(self) -> CatalogReport: ...

    def submit_variables(self) -> dict[str, str]:
        """The variables of this shell's user from which the submit command takes options."""

    def privacy(self, operator: str) -> Privacy: ...

    def site_settings(self, operator: str) -> list[SiteSetting]: ...

    def dry_run(self, script: str, directory: str) -> DryRun | None:
        """None where the scheduler has no such thing."""

    def access_refusal(self, account: str, partition: str) -> str | None:
        """Why this shell's user may not submit there, if so. Lack of resources is no refusal."""


class Dialect(Protocol):
    """What needs no connection: a scheduler's scripts, and its submit command's input and output."""

    name: str
    title: str
    marker: str
    """What a directive starts with."""
    has_accounts: bool
    """Whether access goes by an account that each job names. If not, it goes by a list on each partition."""
    index_in_path: str
    """Stands for an array member's index in the name of its output."""
    job_shell: JobShell
    routes_jobs: bool
    """Whether a job may end up in another partition than it asked for, and with that one's limits."""
    queue_names_script: bool
    """Whether a report's command is the script's path as it was submitted, and not a reading of the command line."""
    records_every_run: bool
    """Whether its history also has the earlier runs of a job, and the tasks of an array that was deleted."""
    records_uids: bool
    """Whether a past job has its owner's uid, which tells them from an earlier owner of the same name."""
    owner_may_requeue: bool
    """If not, only an operator may, even for the owner."""
    appends_live_output: bool
    """Whether it leaves what is in a file that it writes while the job runs."""
    has_index_lists: bool
    """Whether an array may be any set of indices, and not only one range."""
    joined_output: Mapping[str, str]
    live_output: Mapping[str, str]
    """The fields that put both streams in one file, and those that have it written while the job runs."""
    access_tool: str
    """The program that changes who may submit, which is also its key in the helper's configuration."""

    def read(self, script: str, flavour: Flavour) -> Reading: ...

    def set_field(self, script: str, index: int, name: str, value: Any, flavour: Flavour) -> str:
        """Patch one field of Component `index`; None removes it. Raises ValueError for text it cannot hold."""

    def add_component(self, script: str, flavour: Flavour) -> str: ...

    def remove_component(self, script: str, index: int, flavour: Flavour) -> str: ...

    def without_directives(self, script: str) -> str: ...

    def output_folder(self, pattern: str, job_name: str, user: str) -> str | None:
        """The folder that an output file needs; None if it depends on the job's id, index or node."""

    def makes_output_folders(self, version: str) -> bool:
        """Whether the scheduler creates that folder, as the job's owner, when the job starts."""

    def legal_name(self, title: str) -> str:
        """The nearest job name that the scheduler takes."""

    def submit_command(self, name: str = "", script: str | None = None) -> Command:
        """Submits the script whose path is added as the last argument, under `name` if one is given.

        `script` is its text if it is a person's own, to which their variables may apply.
        """

    def interactive_command(self, asked: Component) -> list[str] | None:
        """What a person types for a shell with these resources. None if the portal submits a job to hold them."""

    def attach_command(self, job_id: str, host: str | None) -> list[str] | None:
        """What a person types on the login node for a shell in a running job. `host` is that of its first node."""

    def rerun_tasks(self, whole: str, tasks: list[int]) -> tuple[str, str]:
        """The array that runs these tasks of `whole` again, and the bash that makes them behave as they first did."""

    def node_to_request(self, own_name: str) -> str:
        """How a script asks for the node that calls itself so."""

    def access_setup(self, operator: str, accounts: Sequence[str], restricted: Sequence[Restriction]) -> list[str]:
        """The lines that root runs to let the operator manage these accounts."""

    def invocations(self, record: SubmitRecord, flavour: Flavour) -> list[Invocation]:
        """Each way to read the recorded command line, the plainest first."""

    def with_options(self, script: str, options: Sequence[Given], flavour: Flavour) -> str:
        """Makes a command line's options directives. Raises ValueError for one that a directive cannot hold."""

    def request_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Those of a person's variables that bear on whether a job may run. The others may hold secrets."""

    def with_variables(self, script: str, variables: Mapping[str, str], flavour: Flavour) -> str:
        """Adds a directive for each of those variables that applies because the script is silent."""

    def read_submit_reply(self, status: int, output: str) -> SubmitReply: ...

    def completed_from_script(self, report: JobReport, script: str) -> JobReport:
        """Fill in, from the script, what the scheduler's history does not keep, such as the output's paths."""

    def member_id(self, job_id: str, index: str) -> str: ...

    def nodes_in(self, node_list: str) -> list[str]: ...
