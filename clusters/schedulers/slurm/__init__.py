"""Slurm, through its command-line tools. Each module builds one kind of command and reads its output."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from clusters.schedulers.accounting import Accounting
from clusters.schedulers.associations import AccountProfile
from clusters.schedulers.site import Privacy, SiteSetting
from clusters.schedulers.slurm import (
    access,
    account_lists,
    accounting,
    blocking,
    config,
    consumption,
    dry_run,
    environment,
    history,
    limits,
    nodes,
    partitions,
    privacy,
    queue,
    reservations,
    site_settings,
    submit_record,
    survey,
)
from clusters.schedulers.slurm.usual import usual_rows
from clusters.schedulers.submit_lines import SubmitRecord
from clusters.schedulers.values import (
    AssociationSet,
    CatalogReport,
    Consumption,
    DryRun,
    Installation,
    JobReport,
    NodeReport,
    PartitionReport,
    Rows,
)
from clusters.shell import Shell


class Slurm:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell

    @cached_property
    def _config(self) -> config.Config:
        return config.read_config(self.shell)

    @property
    def _sacctmgr(self) -> access.Sacctmgr:
        return access.Sacctmgr(self.shell, self._config.cluster_name)

    def installation(self) -> Installation:
        return Installation(self._config.version, self._config.has_accounting, self._config.enforces_accounts)

    def nodes(self) -> list[NodeReport]:
        return nodes.list_nodes(self.shell)

    def partitions(self) -> list[PartitionReport]:
        reports = partitions.list_partitions(self.shell)
        if not any(report.allowed_accounts or report.denied_accounts for report in reports):
            return reports
        return account_lists.in_effect(self.shell, self._config, reports)

    def named_nodes(self, names: Sequence[str]) -> list[NodeReport]:
        return nodes.named_nodes(self.shell, names)

    def address_of(self, node: str) -> str:
        return nodes.address_of(self.shell, node)

    def with_use(self, partitions: list[PartitionReport], reports: list[JobReport]) -> list[PartitionReport]:
        return partitions

    def queue(self, job_ids: Collection[str] | None = None) -> list[JobReport]:
        return queue.list_jobs(self.shell, job_ids)

    def history(self, job_ids: Collection[str]) -> list[JobReport]:
        return history.by_id(self.shell, job_ids)

    def history_of(self, owners: Collection[str], since: datetime) -> list[JobReport]:
        return history.by_owner(self.shell, owners, since)

    def earlier_runs(self, job_ids: Collection[str]) -> list[JobReport]:
        return history.earlier_runs(self.shell, job_ids)

    def consumption(self, job_ids: Collection[str]) -> dict[str, Consumption]:
        return consumption.read(self.shell, job_ids)

    def accounting(self, log_folder: str = "", only_of: str = "") -> Accounting | None:
        site = self._config
        return accounting.Sacct(self.shell, site.cluster_name, only_of) if site.has_accounting else None

    def submit_record(self, job_id: str, owner: str, not_after: datetime) -> SubmitRecord:
        return submit_record.read(self.shell, job_id, owner, not_after, has_accounting=self._config.has_accounting)

    def requeue(self, job_id: str) -> None:
        queue.requeue(self.shell, job_id)

    def cancel(self, job_id: str) -> None:
        queue.control(self.shell, "scancel", job_id)

    def cancel_all(self, owner: str) -> None:
        queue.control(self.shell, "scancel", f"--user={owner}")

    def hold(self, job_id: str, *, as_staff: bool = False) -> None:
        queue.control(self.shell, "scontrol", "hold" if as_staff else "uhold", job_id)

    def release(self, job_id: str, *, as_staff: bool = False) -> None:
        queue.control(self.shell, "scontrol", "release", job_id)

    def drain(self, node: str, reason: str) -> None:
        # scontrol drops a double quote from each end of the reason, so it gets a pair to drop.
        queue.control(self.shell, "scontrol", "update", f"NodeName={node}", "State=DRAIN", f'Reason="{reason}"')

    def resume(self, node: str) -> None:
        queue.control(self.shell, "scontrol", "update", f"NodeName={node}", "State=RESUME")

    def may_manage(self, user: str) -> bool:
        return bool(self.administrators([user]))

    def administrators(self, among: Collection[str]) -> set[str]:
        return access.administrators(self.shell, among)

    def coordinators(self) -> dict[str, list[str]]:
        return self._sacctmgr.coordinators() if self._config.has_accounting else {}

    def add_coordinator(self, accounts: Collection[str], user: str) -> None:
        self._sacctmgr.change_coordinator("add", accounts, user)

    def remove_coordinator(self, accounts: Collection[str], user: str) -> None:
        self._sacctmgr.change_coordinator("delete", accounts, user)

    def associations(self, closed: Collection[str] = ()) -> list[AssociationSet]:
        associations = self._sacctmgr.read() if self._config.has_accounting else []
        names = {name.lower() for name in closed}
        if not any(association.user.lower() in names for association in associations):
            return associations
        outlives_block = blocking.block_tester(self.shell, self._config)
        return [replace(association, outlives_block=outlives_block(association)) for association in associations]

    def account_profiles(self) -> list[AccountProfile]:
        return survey.account_profiles(self.shell, self._config.cluster_name) if self._config.has_accounting else []

    def last_jobs(self, users: Collection[str], since: datetime) -> dict[str, datetime]:
        return survey.last_jobs(self.shell, users, since) if self._config.has_accounting else {}

    def limited_users(self) -> list[AssociationSet]:
        return []

    def usual_rows(self, account: str, members: Collection[Rows]) -> Rows:
        return usual_rows(self._sacctmgr.settings_of(account), members)

    def add_associations(self, account: str, users: Collection[str]) -> None:
        self._sacctmgr.add(account, users)

    def block(self, account: str, users: Collection[str]) -> None:
        self._sacctmgr.block(account, users)

    def without_block(self, rows: Rows, earlier: Rows) -> Rows:
        return access.without_block(rows, earlier)

    def restore(self, account: str, users: Collection[str], rows: Rows, present: Rows) -> None:
        self._sacctmgr.restore(account, users, rows, present)

    def set_default_account(self, account: str, user: str) -> None:
        self._sacctmgr.set_default(account, user)

    def remove_association(self, account: str, user: str) -> None:
        self._sacctmgr.remove(account, user)

    def catalog(self) -> CatalogReport:
        site, reserved = self._config, reservations.read_reservations(self.shell)
        report = CatalogReport(
            settings=site.settings,
            reservations=reservations.reservations_in(reserved),
            outages=reservations.outages_in(reserved),
        )
        if not site.has_accounting:
            return report
        associations, accounts, qos = limits.with_spending(
            self.shell,
            limits.list_associations(self.shell, site.cluster_name),
            limits.list_accounts(self.shell, site.cluster_name),
            limits.list_qos(self.shell, site.version),
        )
        return replace(report, associations=associations, accounts=accounts, qos=qos)

    def submit_variables(self) -> dict[str, str]:
        return environment.read_variables(self.shell)

    def privacy(self, operator: str) -> Privacy:
        return privacy.read(self.shell, operator)

    def site_settings(self, operator: str) -> list[SiteSetting]:
        return list(site_settings.review(self.shell, operator))

    def dry_run(self, script: str, directory: str) -> DryRun:
        return dry_run.try_script(self.shell, script, directory)

    def access_refusal(self, account: str, partition: str) -> str | None:
        return dry_run.access_refusal(self.shell, account, partition)
