"""Tests each link to one cluster, and says how to mend it. It changes nothing there."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from clusters.access.reconcile import manages_associations
from clusters.connections import LIVE_READ_SECONDS, certified_shell, files_of, operator_shell, shell_of
from clusters.models import Cluster, Drift, Identity, Login
from clusters.powers import survey
from clusters.schedulers import SCHEDULERS, detect
from clusters.setup import instructions
from clusters.setup.helper_archive import helper_archive
from clusters.setup.scheduler_settings import EFFECTS, FAULTS
from clusters.shell import ClusterError, Command, CommandFailed
from clusters.ssh import LoginRefused, SecondFactorAsked, SshShell
from clusters.ssh.keys import CERTIFICATE_SECONDS

SKEW_TO_MENTION = 30
# Someone is waiting. The comparison checks the rest.
MOST_CHECKED = 200
TRUE = Command(["true"])
TRIED_STATES = (Login.State.READY, Login.State.EXISTS)


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"


class Finding(NamedTuple):
    level: Level
    link: str
    words: str
    remedy: str = ""
    is_setting: bool = False
    """It tells of a choice that the site has made."""


def examine(cluster: Cluster, login_name: str = "") -> Iterator[Finding]:
    link = _("SSH as the operator")
    try:
        shell = _brief(operator_shell(cluster))
        noise = shell.run(TRUE).noise
    except SecondFactorAsked as error:
        remedy = _("Add those lines at the end of sshd_config, with the address from which sshd sees the portal.")
        yield Finding(Level.FAILED, link, str(error), remedy)
        return
    except LoginRefused as error:
        yield Finding(
            Level.FAILED, link, str(error), _("Run the first block of lines on the cluster's connection page.")
        )
        return
    except ClusterError as error:
        yield Finding(
            Level.FAILED,
            link,
            str(error),
            _("Check the host, the port and the host key on the cluster's connection page."),
        )
        return
    yield Finding(Level.OK, link, f"{cluster.operator}@{cluster.host}")
    yield _quietness(cluster.operator, noise)
    checks: list[Callable[[Cluster, SshShell], Iterator[Finding]]] = [_clock, _scheduler]
    if not cluster.is_read_only:
        checks += [_helper, _trust, _powers, _old_links, lambda cluster, _shell: _as_a_person(cluster, login_name)]
    for check in [*checks, _site_settings]:
        try:
            yield from check(cluster, shell)
        except ClusterError as error:
            yield Finding(Level.FAILED, link, str(error), _("The connection broke. Check again."))
            return


def is_prepared(cluster: Cluster) -> bool:
    """By the checks that need nobody's login, and that make sshd refuse none. Raises ClusterError."""
    if cluster.is_read_only:
        return True
    shell = operator_shell(cluster)
    findings = [*_scheduler(cluster, shell), *_helper(cluster, shell)]
    return all(finding.level is not Level.FAILED for finding in findings)


def _brief(shell: SshShell) -> SshShell:
    return replace(shell, max_seconds=LIVE_READ_SECONDS)


def _quietness(name: str, noise: bytes) -> Finding:
    link = _("Login shell of %s") % name
    if not noise.strip():
        return Finding(Level.OK, link, _("It prints nothing."))
    remedy = _("The portal copes, but rsync and SFTP may not. In the login files, print only if [[ $- == *i* ]].")
    return Finding(Level.WARNING, link, _("It prints: %s") % noise.decode(errors="replace").strip()[:100], remedy)


def _clock(cluster: Cluster, shell: SshShell) -> Iterator[Finding]:
    theirs = shell.run(Command(["date", "+%s"])).text.strip()
    skew = abs(round(int(theirs) - time.time())) if theirs.isdecimal() else 0
    level = Level.FAILED if skew >= CERTIFICATE_SECONDS else Level.WARNING if skew > SKEW_TO_MENTION else Level.OK
    remedy = _("Run NTP on both machines. From five minutes apart, certificates are refused.")
    yield Finding(
        level, _("Clock"), _("It differs from the portal's by %d s.") % skew, "" if level is Level.OK else remedy
    )


def _scheduler(cluster: Cluster, shell: SshShell) -> Iterator[Finding]:
    try:
        if cluster.detects_scheduler:
            cluster.scheduler = detect(shell)
        scheduler = SCHEDULERS[cluster.scheduler](shell)
        found, partitions = scheduler.installation(), scheduler.partitions()
        words = _("%(scheduler)s %(version)s, with the partitions %(names)s")
        names = {
            "scheduler": cluster.dialect.title,
            "version": found.version,
            "names": ", ".join(p.name for p in partitions),
        }
        yield Finding(Level.OK, _("Scheduler"), words % names)
        if cluster.is_read_only or cluster.is_shared or not manages_associations(cluster):
            return
        if cluster.dialect.has_accounts and not found.keeps_history:
            yield Finding(
                Level.FAILED,
                _("Scheduler rights"),
                _("This Slurm has no accounting."),
                _("Name no account for this cluster, and give projects their partitions by group."),
            )
        elif scheduler.may_manage(cluster.operator):
            yield Finding(Level.OK, _("Scheduler rights"), _("The operator may manage access."))
        else:
            yield Finding(
                Level.FAILED,
                _("Scheduler rights"),
                _("The operator may not manage access."),
                _("Run the last block of lines on the cluster's connection page."),
            )
    except ClusterError as error:
        yield Finding(
            Level.FAILED,
            _("Scheduler"),
            str(error),
            _("See that it runs, and that its commands are on the PATH of a login shell."),
        )


def _site_settings(cluster: Cluster, shell: SshShell) -> Iterator[Finding]:
    try:
        settings = SCHEDULERS[cluster.scheduler](shell).site_settings(cluster.operator)
    except CommandFailed as error:
        yield Finding(Level.WARNING, _("The site's settings"), str(error), _("Check again once the scheduler answers."))
        return
    for setting in settings:
        is_fault = setting.effect in FAULTS
        if is_fault and cluster.is_shared:
            continue
        remedy = _("To change it, in %(file)s: %(line)s") if setting.file else _("To change it: %(line)s")
        level = Level.FAILED if is_fault else Level.OK
        yield Finding(level, setting.found, str(EFFECTS[setting.effect]), remedy % asdict(setting), is_setting=True)


def _helper(cluster: Cluster, shell: SshShell) -> Iterator[Finding]:
    if not cluster.helper:
        return
    remedy = _("Install it by the lines on the cluster's connection page.")
    answer = shell.run(Command(cluster.helper_argv, "[]"))
    if answer.status or answer.text.strip() != "[]":
        yield Finding(Level.FAILED, _("Helper"), answer.message or answer.text[:200], remedy)
    elif cluster.helper == instructions.HELPER and not _is_current(shell):
        yield Finding(Level.WARNING, _("Helper"), _("It is from another version of the portal."), remedy)
    else:
        yield Finding(Level.OK, _("Helper"), _("It answers."))


def _is_current(shell: SshShell) -> bool:
    digest = hashlib.sha256(helper_archive()).hexdigest()
    return shell.run(Command(["sha256sum", instructions.HELPER], login_shell=False)).text.startswith(digest)


def _trust(cluster: Cluster, shell: SshShell) -> Iterator[Finding]:
    """The operator is never in the portal's group, so the CA must not open its account."""
    if cluster.identity != Identity.CERTIFICATE:
        return
    finding = Finding(
        Level.OK, _("Trust in the certificate authority (CA)"), _("The CA cannot log in to the operator's account.")
    )
    with suppress(LoginRefused):
        _brief(certified_shell(cluster, cluster.operator)).run(TRUE)
        remedy = _("Keep TrustedUserCAKeys inside the Match Group block, and the operator out of that group.")
        finding = Finding(
            Level.FAILED, finding.link, _("The CA can log in to the operator's account, and perhaps to root's."), remedy
        )
    yield finding


def _powers(cluster: Cluster, shell: SshShell) -> Iterator[Finding]:
    if cluster.is_shared:
        return
    link, found = _("Elevated privileges"), set(survey.sweep(cluster, MOST_CHECKED))
    if cluster.logins.count() > MOST_CHECKED:
        found.update(cluster.drift.filter(kind=Drift.Kind.POWER_UNDER_CA).values_list("name", flat=True))
    if found:
        words = _("The CA can log in to these accounts, which have sudo or scheduler privileges: %s") % ", ".join(
            sorted(found)
        )
        remedy = _("Take them out of the group portal-users. A helper does that for those that have a login here.")
        yield Finding(Level.FAILED, link, words, remedy)
    elif moved := ", ".join(cluster.logins.exclude(power="").values_list("name", flat=True)):
        yield Finding(
            Level.OK, link, _("These accounts have elevated privileges, and no longer trust the CA: %s") % moved
        )
    else:
        yield Finding(Level.OK, link, _("No account that trusts the CA has any."))


def _old_links(cluster: Cluster, shell: SshShell) -> Iterator[Finding]:
    if count := cluster.logins.filter(proof=Login.Proof.OLD_LINK).count():
        words = ngettext(
            "%d login was linked without its owner's verification.",
            "%d logins were linked without their owners' verification.",
            count,
        )
        yield Finding(Level.WARNING, _("Links to review"), words % count, _("Review them under Clusters."))


def login_to_try(cluster: Cluster, name: str) -> Login | None:
    logins = cluster.logins.filter(state__in=TRIED_STATES, user__is_active=True)
    logins = logins.exclude(pk__in=cluster.logins.unproven())
    if not name:
        logins = logins.exclude(Q(state=Login.State.EXISTS) & ~Q(power=""))
    return (logins.filter(name=name) if name else logins).order_by("-state", "uses_key", "name").first()


def _as_a_person(cluster: Cluster, name: str) -> Iterator[Finding]:
    link = _("SSH as a person")
    if not (login := login_to_try(cluster, name)):
        yield Finding(
            Level.WARNING, link, _("There is no login to try yet."), _("Check again once an account is approved.")
        )
        return
    remedy = _("Run the lines for sshd on the cluster's connection page, and read sshd's log.")
    try:
        noise = _brief(shell_of(login)).run(TRUE).noise
        remedy = _("Turn on SFTP in sshd_config: Subsystem sftp internal-sftp")
        with files_of(login) as files:
            files.find(".")
    except ClusterError as error:
        yield Finding(Level.FAILED, link, str(error), remedy)
    else:
        yield Finding(Level.OK, link, login.unix_name)
        yield _quietness(login.unix_name, noise)
