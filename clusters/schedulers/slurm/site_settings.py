"""The settings of a Slurm site that change what the portal can do."""

from collections.abc import Iterator

from clusters.schedulers.site import SiteSetting
from clusters.schedulers.slurm.commands import sacctmgr_rows
from clusters.schedulers.slurm.privacy import Values, administrators, configuration, has_accounting, words
from clusters.shell import Shell

CONF = "slurm.conf"


def review(shell: Shell, operator: str) -> Iterator[SiteSetting]:
    config = configuration(shell, "scontrol")
    is_exempt = operator.lower() in administrators(shell, config)
    yield from _private(config, CONF, ["jobs", "usage", "reservations", "nodes", "partitions"])
    if not is_exempt and words(config, "PrivateData") & {"jobs", "nodes", "partitions"}:
        yield _lacks_level(operator, "blind", config)
    yield from _of_jobs(config)
    if not has_accounting(config):
        yield _setting(config, "AccountingStorageType", "no_accounting", "accounting_storage/slurmdbd")
        return
    yield from _enforcement(config)
    yield from _of_accounting(config)
    database = configuration(shell, "sacctmgr")
    yield from _private(database, "slurmdbd.conf", ["jobs", "usage"])
    if not is_exempt and words(database, "PrivateData") & {"jobs", "users", "accounts"}:
        yield _lacks_level(operator, "blind_to_accounting", config)
    if ["Operator"] in sacctmgr_rows(shell, ["user", f"name={operator}"], ["AdminLevel"]):
        line = f"sacctmgr -i modify user {operator} set AdminLevel=Administrator"
        yield SiteSetting("AdminLevel=Operator", "cannot_drain", line)
    yield from _overriding_qos(shell)


def _setting(config: Values, name: str, effect: str, wanted: str, file: str = CONF) -> SiteSetting:
    return SiteSetting(f"{name}={config.get(name, '')}", effect, f"{name}={wanted}", file)


def _adding(config: Values, name: str, effect: str, word: str) -> SiteSetting:
    return _setting(config, name, effect, ",".join(sorted(words(config, name) | {word})))


def _private(config: Values, file: str, kinds: list[str]) -> Iterator[SiteSetting]:
    private = words(config, "PrivateData")
    for kind in filter(private.__contains__, kinds):
        effect = f"private_{kind}" if file == CONF else "private_usage"
        rest = ",".join(sorted(private - {kind}))
        yield SiteSetting(
            f"PrivateData={kind} ({file})", effect, f"PrivateData={rest}" if rest else "#PrivateData=", file
        )


def _lacks_level(operator: str, effect: str, config: Values) -> SiteSetting:
    if not has_accounting(config):  # There are no levels without it.
        return SiteSetting("AdminLevel=None", effect, "#PrivateData=", CONF)
    return SiteSetting("AdminLevel=None", effect, f"sacctmgr -i modify user {operator} set AdminLevel=Operator")


def _of_jobs(config: Values) -> Iterator[SiteSetting]:
    if config.get("EnforcePartLimits") == "NO":
        yield _setting(config, "EnforcePartLimits", "late_refusal", "ALL")
    for name in ("JobSubmitPlugins", "CliFilterPlugins"):
        if words(config, name):
            yield SiteSetting(f"{name}={config[name]}", "submit_rules", f"#{name}=", CONF)
    if config.get("JobRequeue") == "0":
        yield _setting(config, "JobRequeue", "no_requeue", "1")
    saves_power = words(config, "ResumeProgram")
    if saves_power and config.get("SLURM_VERSION", "") < "23" and "cloud" not in words(config, "PrivateData"):
        yield _adding(config, "PrivateData", "hidden_cloud", "cloud")


def _enforcement(config: Values) -> Iterator[SiteSetting]:
    enforced = words(config, "AccountingStorageEnforce")
    if "associations" not in enforced:
        yield _setting(config, "AccountingStorageEnforce", "no_associations", "associations,limits,qos")
        return
    for word in ("limits", "qos"):
        if word not in enforced:
            yield _adding(config, "AccountingStorageEnforce", f"no_{word}", word)


def _of_accounting(config: Values) -> Iterator[SiteSetting]:
    tracked = config.get("AccountingStorageTRES", "")
    if "gpu" in words(config, "GresTypes") and "gres/gpu" not in tracked.split(","):
        yield _setting(config, "AccountingStorageTRES", "untracked_gpus", f"{tracked},gres/gpu".lstrip(","))
    if words(config, "JobAcctGatherType") <= {"jobacct_gather/none"}:
        yield _setting(config, "JobAcctGatherType", "no_consumption", "jobacct_gather/linux")
    if "job_script" not in words(config, "AccountingStoreFlags"):
        yield _adding(config, "AccountingStoreFlags", "no_scripts", "job_script")


def _overriding_qos(shell: Shell) -> Iterator[SiteSetting]:
    """A block sets two limits, and fails only if QOS override both."""
    rows = sacctmgr_rows(shell, ["qos"], ["Name", "GrpSubmit", "MaxSubmitPU", "MaxSubmitPA"])
    if any(for_user or for_account for _name, _for_all, for_user, for_account in rows):
        for name, for_all, *_others in rows:
            if for_all:
                line = f"sacctmgr -i modify qos {name} set GrpSubmitJobs=-1"
                yield SiteSetting(f"QOS {name}: GrpSubmitJobs={for_all}", "qos_beats_block", line)
