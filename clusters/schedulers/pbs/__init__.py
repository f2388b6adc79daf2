"""OpenPBS and PBS Pro, through their command-line tools. The portal's partitions and accounts are both its queues."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from clusters.schedulers.accounting import Accounting
from clusters.schedulers.associations import AccountProfile
from clusters.schedulers.pbs import (
    access,
    acl,
    cancelling,
    commands,
    limits,
    nodes,
    privacy,
    queues,
    reservations,
    server,
    site_settings,
    submit_record,
)
from clusters.schedulers.pbs.accounting import PbsAccounting
from clusters.schedulers.pbs.listing import Listing, stamp
from clusters.schedulers.site import Privacy, SiteSetting
from clusters.schedulers.submit_lines import SubmitRecord
from clusters.schedulers.values import (
    AssociationSet,
    CatalogReport,
    Consumption,
    Installation,
    JobReport,
    NodeReport,
    PartitionReport,
    Rows,
)
from clusters.shell import Shell

# PBS drops a job from its queue as it ends, so a short one from a shell could pass between two polls.
JUST_ENDED = timedelta(minutes=5)


class Pbs:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell

    @cached_property
    def _server(self) -> server.Server:
        return server.read_server(self.shell)

    @cached_property
    def _queues(self) -> commands.Records:
        return queues.read_queues(self.shell)

    @cached_property
    def _reservations(self) -> dict[str, dict[str, Any]]:
        return reservations.by_queue(self.shell, self._queues)

    @cached_property
    def _host(self) -> str:
        return acl.own_host(self.shell, self._server.attributes.get("server_host", ""))

    @property
    def _jobs(self) -> Listing:
        return Listing(self.shell, self._server)

    def installation(self) -> Installation:
        return Installation(self._server.version, self._server.keeps_history)

    def nodes(self) -> list[NodeReport]:
        return nodes.list_nodes(self.shell, self._queues, self._reservations)

    def address_of(self, node: str) -> str:
        return nodes.address_of(self.shell, node)

    def partitions(self) -> list[PartitionReport]:
        return queues.describe(self._queues, self._server, lambda: self._host, self._reservations)

    def named_nodes(self, names: Sequence[str]) -> list[NodeReport]:
        return []

    def with_use(self, partitions: list[PartitionReport], reports: list[JobReport]) -> list[PartitionReport]:
        return limits.with_use(self.shell, partitions, reports)

    def queue(self, job_ids: Collection[str] | None = None) -> list[JobReport]:
        if job_ids is not None:
            return self._jobs.by_id(job_ids)
        reports = self._jobs.unfinished()
        if self._server.keeps_history:
            ended = self._jobs.select("-H", f"-tm.ge.{stamp(datetime.now(UTC) - JUST_ENDED)}")
            reports += self._jobs.by_id(set(ended) - {report.job_id for report in reports})
        return reports

    def history(self, job_ids: Collection[str]) -> list[JobReport]:
        return self._jobs.by_id(job_ids)

    def history_of(self, owners: Collection[str], since: datetime) -> list[JobReport]:
        return self._jobs.by_id(self._jobs.select("-x", "-u", ",".join(sorted(owners)), f"-tc.ge.{stamp(since)}"))

    def earlier_runs(self, job_ids: Collection[str]) -> list[JobReport]:
        return []

    def consumption(self, job_ids: Collection[str]) -> dict[str, Consumption]:
        return self._jobs.consumption(job_ids)

    def accounting(self, log_folder: str = "", only_of: str = "") -> Accounting | None:
        has_record = log_folder or self._server.keeps_history
        return PbsAccounting(self.shell, self._jobs, log_folder, only_of) if has_record else None

    def submit_record(self, job_id: str, owner: str, not_after: datetime) -> SubmitRecord:
        return submit_record.read(self.shell, self._server, job_id, owner, not_after)

    def requeue(self, job_id: str) -> None:
        ids = [job_id]
        if "[]" in job_id:  # Given an array, qrerun also runs its finished subjobs again.
            ids = [report.id for report in self._jobs.by_id(ids) if report.raw_state == "R"]
        if ids:
            commands.control(self.shell, "qrerun", *ids)

    def cancel(self, job_id: str) -> None:
        cancelling.delete(self.shell, [job_id], self.history)

    def cancel_all(self, owner: str) -> None:
        cancelling.delete(self.shell, self._jobs.select("-u", owner), self._jobs.by_id)

    def hold(self, job_id: str, *, as_staff: bool = False) -> None:
        commands.control(self.shell, "qhold", *(["-ho"] if as_staff else []), job_id)

    def release(self, job_id: str, *, as_staff: bool = False) -> None:
        commands.control(self.shell, "qrls", *(["-huo"] if as_staff else []), job_id)

    def drain(self, node: str, reason: str) -> None:
        nodes.set_offline(self.shell, node, reason)

    def resume(self, node: str) -> None:
        nodes.set_offline(self.shell, node, None)

    def may_manage(self, user: str) -> bool:
        return bool(self.administrators([user]))

    def administrators(self, among: Collection[str]) -> set[str]:
        listed = [
            entry for name in ("operators", "managers") for entry in queues.entries(self._server.attributes, name)
        ]
        return set(among).intersection(map(acl.user_in, listed))

    def coordinators(self) -> dict[str, list[str]]:
        return {}

    def add_coordinator(self, accounts: Collection[str], user: str) -> None:
        raise ValueError("PBS has no coordinators.")

    def remove_coordinator(self, accounts: Collection[str], user: str) -> None:
        raise ValueError("PBS has no coordinators.")

    def associations(self, closed: Collection[str] = ()) -> list[AssociationSet]:
        listed = access.associations(self.shell, lambda: self._host)
        return listed + (access.server_associations(self.shell, closed) if closed else [])

    def account_profiles(self) -> list[AccountProfile]:
        return []

    def last_jobs(self, users: Collection[str], since: datetime) -> dict[str, datetime]:
        if self._server.keeps_history:
            reports = self._jobs.by_id(self._jobs.select("-x", f"-tc.ge.{stamp(since)}"))
        else:
            reports = self._jobs.unfinished()
        now = datetime.now(UTC)
        moments = sorted((report.ended_at or now, report.owner) for report in reports if report.owner in users)
        return {owner: moment for moment, owner in moments}

    def limited_users(self) -> list[AssociationSet]:
        return access.limited_users(self._server)

    def usual_rows(self, account: str, members: Collection[Rows]) -> Rows:
        raise ValueError("An entry of a PBS list has no settings, so none is usual.")

    def add_associations(self, account: str, users: Collection[str]) -> None:
        access.add(self.shell, account, users, lambda: self._host)

    def block(self, account: str, users: Collection[str]) -> None:
        access.block(self.shell, account, users)

    def without_block(self, rows: Rows, earlier: Rows) -> Rows:
        return access.without_block(rows, earlier)

    def restore(self, account: str, users: Collection[str], rows: Rows, present: Rows) -> None:
        access.restore(self.shell, account, users, rows)

    def set_default_account(self, account: str, user: str) -> None:
        raise ValueError("No entry of a PBS list is a default, so none has to be replaced.")

    def remove_association(self, account: str, user: str) -> None:
        access.remove(self.shell, account, [user])

    def catalog(self) -> CatalogReport:
        return CatalogReport(resources=server.list_resources(self.shell), outages=reservations.list_outages(self.shell))

    def submit_variables(self) -> dict[str, str]:
        return {}

    def privacy(self, operator: str) -> Privacy:
        return privacy.read(self._server, operator)

    def site_settings(self, operator: str) -> list[SiteSetting]:
        return list(site_settings.review(self._server, self._queues, operator))

    def dry_run(self, script: str, directory: str) -> None:
        """There is none: even a held job is a real one, and stays in a routing queue unchecked."""

    def access_refusal(self, account: str, partition: str) -> str | None:
        return access.refusal(self.shell, partition or account, self._server, lambda: self._host)
