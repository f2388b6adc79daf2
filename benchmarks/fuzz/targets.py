"""The table of what is fuzzed. Each check raises if a property fails, and its docstring names the properties."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import methodcaller

from accounts.models import User
from benchmarks.fuzz import listings, scripts, texts
from clusters.models import Cluster, Login
from clusters.schedulers import DIALECTS
from clusters.schedulers.slurm import consumption, history, nodes, queue
from jobs.composer.checks.schedulers import RULES
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.sizes import refresh_proposals
from jobs.composer.starters import write_starter
from portal.demo import pbs_sample
from tests.fixtures import seeds


@dataclass(frozen=True)
class Target:
    check: Callable[[bytes], object]
    seeds: list[bytes]


def targets() -> dict[str, Target]:
    """Adds a person and two clusters, which have no host, to the database."""
    book, sheet = seeds.workbook()
    slurm, pbs = _composers()
    return {
        **_of_scripts(slurm, "pbs"),
        **_of_scripts(pbs, "slurm"),
        **_of_slurm(),
        **_of_pbs(),
        "ranges": Target(listings.ranges, [b"cn[01-03,07],rack[1-2]-gpu[1-4]", b"[1-9:2,12%3]"]),
        "framing": Target(listings.framing, [b"motd\nMARKout\nMARK 0 MARK\0MARKit's\nMARK"]),
        "exit-records": Target(texts.exit_records, [b"exit-7:0 1767225600 5\nexit-7-12:143 1767225600 60\n"]),
        "terminal": Target(texts.terminal, [b"\x1b[1;31ma\x1b(B\r\n\x1b]0;t\x07 1%\r 2%\r\xc3\xa9\x1b["]),
        "roster": Target(texts.roster, seeds.ROSTERS),
        "workbook": Target(partial(texts.workbook, book), [sheet]),
        "public-key": Target(texts.public_key, seeds.public_keys()),
        "settings": Target(texts.settings_file, seeds.SETTINGS),
        "site-file": Target(texts.site_file, seeds.site_files()),
    }


def _of_scripts(composer: Composer, other: str) -> dict[str, Target]:
    dialect = composer.context.dialect
    name, own = dialect.name, seeds.scripts(dialect.name)
    composed = [write_starter(composer, starter).encode() for starter in ("mpi", "multi-partition")]

    def each(beginnings: list[str]) -> list[bytes]:
        pairs = zip(beginnings, itertools.cycle([*own[::-1], *composed]))
        return [f"{beginning}\0".encode() + script for beginning, script in pairs]

    fields = [f"{field}\0{text}" for field in (*scripts.TEXTS, *scripts.NUMBERS) for text in ("a", 'it\'s "b" #\\')]
    blocks = [f"{block}\0{text}" for block in composer.blocks for text in ("~/a 'b c' *.d", "1\nit's")]
    edits = [f"field\0{field}\0{'2G' if 'memory' in field else 2}" for field in RULES[name].form.base_fields]
    edits += [f"block\0{block}" for block in blocks[::2]] + [f"{action}\0whole\0" for action in (*scripts.ACTIONS, "")]
    return {
        f"{name}-reading": Target(partial(scripts.reading, dialect), own),
        f"{name}-patching": Target(partial(scripts.patching, dialect), each(fields)),
        f"{name}-blocks": Target(partial(scripts.blocks, composer), each(blocks)),
        f"{name}-editing": Target(partial(scripts.editing, composer), each(edits)),
        f"{other}-to-{name}": Target(partial(scripts.translation, composer, DIALECTS[other]), seeds.scripts(other)),
    }


def _listing(scheduler: str, call: methodcaller, answers: list[bytes], fixed: dict[str, bytes]) -> Target:
    return Target(partial(listings.listing, scheduler, call, fixed), answers)


def _of_slurm() -> dict[str, Target]:
    config = {"scontrol show config": b"ClusterName = lab\nAccountingStorageType = slurmdbd\n"}
    reservation = b"ReservationName=m StartTime=1767225600 EndTime=1767229200 Nodes=cn[01-03] Flags=MAINT Users=a,b\n"
    qos = b"short|OverPartQOS|1.0|9||1:00:00|node=2K|||00:10:00|cpu=8,mem=1.5G||||gres/gpu=1||2|||\n"
    no_associations = {f"sacctmgr --noheader --parsable2 show {what}": b"" for what in ("user", "association")}
    ask = partial(_listing, "slurm")
    return {
        "squeue": ask(methodcaller("queue"), seeds.table(queue.COLUMNS, "squeue_final_states"), {}),
        "sacct": ask(methodcaller("history", ["7"]), seeds.table(history.COLUMNS, "sacct_final_states"), {}),
        "sacct-steps": ask(methodcaller("consumption", ["7"]), seeds.table(consumption.COLUMNS), {}),
        "sinfo": ask(methodcaller("nodes"), seeds.table(nodes.COLUMNS), {}),
        "scontrol-partitions": ask(methodcaller("partitions"), seeds.recorded("scontrol_show_partition"), {}),
        "scontrol-reservations": ask(methodcaller("catalog"), [reservation], config | {"sacctmgr": b""}),
        "sacctmgr-qos": ask(methodcaller("catalog"), [qos], config | {"scontrol": b""} | no_associations),
        "sbatch-test": ask(methodcaller("dry_run", "", "."), seeds.recorded("*testonly*"), {}),
        "sbatch": Target(partial(listings.submit_reply, "slurm"), seeds.replies("*sbatch*")),
    }


def _of_pbs() -> dict[str, Target]:
    [server], [queues] = seeds.recorded("pbs/queues_qstat_Bf_text"), seeds.recorded("pbs/queues_qstat_Qf_text")
    known = {"qstat -B": server, "qstat -Q": queues, "qselect": b""}
    jobs = seeds.taped("qstat -f", "*each_member*", "*time_limit") + seeds.recorded("pbs/states_*", "pbs/finished_*")
    folded = [answer.replace(b"Job Id: ", b"Job Id: 7.vm\n    x = ") for answer in seeds.recorded("pbs/json_odd_*")]
    old_server = {"qstat -B": server.replace(b"pbs_version = 23", b"pbs_version = 14")}
    ask = partial(_listing, "pbs")
    return {
        "qstat": ask(methodcaller("queue"), [job.replace(b"\n\t", b"") for job in jobs], known),
        "qstat-folded": ask(methodcaller("history", ["7.vm"]), folded, old_server),
        "qstat-queues": ask(methodcaller("partitions"), [queues], {"qstat -B": server}),
        "qstat-server": ask(methodcaller("partitions"), [server], {"qstat -Q": queues}),
        "pbsnodes": ask(methodcaller("nodes"), seeds.recorded("pbs/nodes_*"), known),
        "pbs-rstat": ask(methodcaller("catalog"), seeds.taped("pbs_rstat", "*maintenance*"), {"qmgr": b""}),
        "qsub": Target(partial(listings.submit_reply, "pbs"), seeds.replies("pbs/*qsub*")),
    }


def _composers() -> tuple[Composer, Composer]:
    user = User.objects.create(username="fuzzer", email="fuzzer@example.org")
    pbs_sample.describe_pbs_sample()
    pbs = Cluster.objects.get(slug=pbs_sample.SLUG)
    slurm = Cluster.objects.create(slug="slurm-sample", name="Sample Slurm", is_connected=False)
    slurm.partitions.create(name="gpu", is_default=True, max_seconds=86400)
    size = {"cpus": 32, "cpus_used": 0, "memory_mib": 65536, "memory_used_mib": 0, "gpus": {"t4": 4}}
    slurm.nodes.create(name="gpu01", state="idle", partitions=["gpu"], **size)
    refresh_proposals(slurm)
    slurm.sizes.create(name="small", partition="gpu", cpus=2, gpus=1, memory_mib=1024)
    first, second = (Login.objects.create(cluster=c, user=user, name="fuzzer", state="ready") for c in (slurm, pbs))
    return Composer(ComposerContext(first)), Composer(ComposerContext(second))
