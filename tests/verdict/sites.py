"""Sites and requests, made from a seed.

A site is a set of islands, which share only the settings of slurm.conf. Each has its own nodes, partitions, accounts,
people and QOS. One job can therefore be tried on every island at once, and none affects another.
"""

import random
from dataclasses import dataclass, field

ENFORCED = ["associations,limits,qos", "safe,qos", "limits", "safe,qos", "associations,limits,qos", "qos", ""]
PARTITION_LIMITS = ["NO", "ALL", "ANY"]
MEMORY = ["DefMemPerCPU=1024", "DefMemPerCPU=512", "DefMemPerNode=4096", "DefMemPerCPU=1024 MaxMemPerCPU=4096", ""]
MINUTES = [10, 30, 60, 120, 240, 600]
# Each account's parent.
TREE = {"top": None, "dept": "top", "lab": "dept", "other": "top"}
QOS_FLAGS = {
    "DenyOnLimit": 0.25,
    "OverPartQOS": 0.25,
    "PartitionTimeLimit": 0.15,
    "PartitionMaxNodes": 0.1,
    "PartitionMinNodes": 0.1,
    "UsageFactorSafe": 0.1,
    "RequiresReservation": 0.02,
}
RESOURCES = {
    "cpu": [2, 4, 8, 12, 16, 24],
    "mem": [4096, 8192, 20000, 40000],
    "node": [1, 2],
    "gres/gpu": [0, 1, 2, 4],
    "gres/gpu:a100": [1, 2],
    "billing": [6, 12, 30],
}
SHARED = ["GrpTRES", "GrpTRES", "GrpJobs", "GrpSubmitJobs", "GrpTRESMins", "GrpTRESRunMins", "GrpWall"]
PER_JOB = ["MaxWallDurationPerJob", "MaxTRESPerJob"] * 2 + ["MaxTRESPerNode", "MaxTRESMinsPerJob"]
OF_ASSOCIATIONS = [*SHARED, *PER_JOB, "MaxJobs", "MaxSubmitJobs"]
OF_QOS = [*SHARED, *PER_JOB, "MinTRESPerJob", "MaxTRESPerUser", "MaxTRESPerUser", "MaxTRESPerAccount"]
OF_QOS += ["MaxJobsPerUser", "MaxJobsPerAccount", "MaxSubmitJobsPerUser", "MaxSubmitJobsPerAccount"]


@dataclass
class Request:
    user: str
    options: list[str]

    @property
    def script(self):
        return "#!/bin/sh\n" + "".join(f"#SBATCH {option}\n" for option in self.options)


@dataclass
class Island:
    """Everything on it has a name that ends in its own."""

    name: str
    dice: random.Random
    version: tuple[int, int]
    nodes: list[str] = field(default_factory=list)
    partitions: list[str] = field(default_factory=list)
    qos: list[str] = field(default_factory=list)
    associations: list[str] = field(default_factory=list)
    held: dict[str, list[str]] = field(default_factory=dict)
    down: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.cpus, self.gpus = self.dice.choice([8, 16]), self.dice.choice([0, 0, 2, 4])
        self._add_nodes()
        for name in ("qa", "qb", "qp"):
            self._add_qos(name)
        self._add_partition("pa", "[1-3]")
        self._add_partition("pb", "[3-4]")
        self._add_accounts()
        for name in ("ann", "bob"):
            self._add_person(name)

    def own(self, *names):
        return ",".join(f"{name}{self.name}" for name in names)

    def chance(self, share):
        return self.dice.random() < share

    def _add_nodes(self):
        gres = f"Gres=gpu:a100:{self.gpus}" if self.gpus else ""
        for number, feature in enumerate(["old", "old", "new", "new"], 1):
            size = f"CPUs={self.cpus} Sockets=1 CoresPerSocket={self.cpus} RealMemory=32768"
            self.nodes.append(f"NodeName={self.own('n')}n{number} {size} {gres} Features={feature} State=CLOUD")

    def _limits(self, kinds, counts, *, is_relative=False):
        limits = {}
        for kind in self.dice.sample(kinds, self.dice.choice(counts)):
            if "Wall" in kind:
                limits[kind] = self.dice.choice(MINUTES[1:])
            elif "TRES" not in kind:
                limits[kind] = self.dice.choice([1, 2, 3, 5] if "Submit" in kind else [0, 1, 1, 1, 1, 1, 2, 2, 3])
            else:
                names = ["cpu", *self.dice.sample(list(RESOURCES), 2)][self.dice.randrange(3) :][:2]
                amounts = {name: self._amount(kind, name, is_relative) for name in names}
                if kind == "MaxTRESPerNode":
                    amounts = {name: most for name, most in amounts.items() if name != "node"} or {"cpu": 4}
                limits[kind] = ",".join(f"{name}={most}" for name, most in amounts.items())
        return [f"{kind}={value}" for kind, value in limits.items()]

    def _amount(self, kind, name, is_relative):
        if is_relative:
            return self.dice.choice([1, 25, 34, 50, 75])
        if kind.startswith("Min"):
            return RESOURCES[name][0] or 1
        # No job comes near a limit on minutes, so it does not matter how many seconds the others have run.
        return self.dice.choice(RESOURCES[name]) * (self.dice.choice([47, 133, 407]) if "Mins" in kind else 1)

    def _add_qos(self, name):
        flags = [flag for flag, share in QOS_FLAGS.items() if self.chance(share)]
        is_relative = self.version >= (23, 11) and self.chance(0.3 if name == "qp" else 0.05)
        kinds = OF_QOS + ["MaxTRESRunMinsPerUser", "MaxTRESRunMinsPerAccount"] * (self.version >= (24, 11))
        if name == "qp":
            # priority/basic, which keeps budgets unspent, never gives a partition's QOS back the minutes of a job.
            kinds = [kind for kind in kinds if "RunMins" not in kind and kind != "GrpTRESMins"]
        words = self._limits(kinds, [0, 1, 1, 2], is_relative=is_relative)
        if flags or is_relative:
            words.append(f"Flags={','.join(flags + ['Relative'] * is_relative)}")
        if self.chance(0.15):
            words.append(f"UsageFactor={self.dice.choice([0, 0.5])}")
        if self.chance(0.1):
            words.append(f"LimitFactor={self.dice.choice([0.5, 2])}")
        self.qos.append(" ".join(["add qos", self.own(name), *words]))

    def _add_partition(self, name, numbers):
        pick = self.dice.choice
        most = pick(MINUTES[2:])
        settings = {
            f"MaxTime={most}": 0.6,
            f"DefaultTime={pick([10, 30, 60])}": 0.6,
            # A relative QOS can belong to only one partition.
            f"QOS={self.own('qp')}": 0.7 * (name == "pa"),
            pick(["MaxNodes=1", "MaxNodes=2", "MinNodes=2"]): 0.2,
            f"{pick(['Allow', 'Allow', 'Deny'])}Accounts={self.own(*self.dice.sample(list(TREE), 2))}": 0.15,
            f"{pick(['Allow', 'Deny'])}Qos={self.own(pick(['qa', 'qb']))}": 0.15,
            f"AllowGroups={self.own('ann')}": 0.05,
            pick(["MaxMemPerNode=16384", "MaxMemPerCPU=2048", "DefMemPerCPU=2048", "MaxCPUsPerNode=6"]): 0.2,
            'TRESBillingWeights="CPU=1.0,Mem=0.25G,GRES/gpu=4"': 0.2,
            pick(["State=DOWN", "State=DRAIN", "State=INACTIVE", "RootOnly=YES", "ReqResv=YES"]): 0.06,
            "OverSubscribe=EXCLUSIVE": 0.04,
        }
        words = [setting for setting, share in settings.items() if self.chance(share)]
        self.down += [self.own(name)] * ("State=DOWN" in words)
        self.partitions.append(" ".join([f"PartitionName={self.own(name)} Nodes={self.own('n')}n{numbers}", *words]))

    def _qos_words(self):
        names = self.dice.choice([["qa"], ["qb"], *[["qa", "qb"]] * 4, ["qa", "qb", "qp"]])
        return [f"QOS='{self.own(*names)}'", f"DefaultQOS='{self.own(self.dice.choice(names))}'"]

    def _add_accounts(self):
        for name, parent in TREE.items():
            words = self._limits(OF_ASSOCIATIONS, [0, 0, 0, 1, 1, 2])
            words += self._qos_words() if not parent or self.chance(0.15) else []
            self.associations.append(f"Parent - '{self.own(parent) if parent else 'root'}'")
            self.associations.append(":".join([f"Account - '{self.own(name)}'", *map(_quoted, words)]))

    def _add_person(self, name):
        accounts = self.dice.choice([["lab"], ["lab"], ["lab", "other"], ["other", "dept"]])
        self.held[self.own(name)] = accounts
        for account in accounts:
            for partition in self.dice.choice([[""]] * 6 + [["", "pa"], ["", "pb"], ["pa", "pb"], ["pa"]]):
                words = [f"DefaultAccount={self.own(accounts[0])}", *self._limits(OF_ASSOCIATIONS, [0, 0, 1])]
                words += [f"Partition={self.own(partition)}"] * bool(partition)
                words += self._qos_words() if self.chance(0.5 if partition else 0.1) else []
                self.associations.append(f"Parent - '{self.own(account)}'")
                self.associations.append(":".join([f"User - '{self.own(name)}'", *map(_quoted, words)]))

    def load(self):
        """A modest job, to be in the way of others."""
        user, pick = self.dice.choice(list(self.held)), self.dice.choice
        options = [f"-p {self.own(pick(['pa', 'pa', 'pb']))}", f"-N {pick([1, 1, 2])}", f"-c {pick([1, 2, 4, 7, 8])}"]
        options += ["-t 30", *self._sometimes({"--gres=gpu:a100:2": 0.4 * bool(self.gpus), "--mem=12G": 0.2})]
        return Request(user, options)

    def request(self):
        """Many are modest, since most of the others are refused, and so say nothing about waiting."""
        return self.load() if self.chance(0.45) else self._any_request()

    def _any_request(self):
        user, pick = self.dice.choice(list(self.held)), self.dice.choice
        partitions = pick([["pa"]] * 8 + [["pb"]] * 3 + [["pa", "pb"], ["pb", "pa"]])
        shape = pick(
            [
                [],
                [f"-c {pick([2, 4, 6, 8, 12, 20])}"],
                [f"-c {pick([2, 4, 8])}"],
                [f"-N {pick([1, 2, 2, 3, 4])}", f"-c {pick([1, 2, 4])}"],
                [f"-N {pick([1, 2])}", f"--ntasks-per-node={pick([2, 4, 8])}"],
                [f"-N {pick([1, 2])}", f"-n {pick([2, 4, 10, 20])}"],
                [f"-n {pick([2, 4, 8, 12, 20, 60])}"],
            ]
        )
        gpus = pick(["--gres=gpu:1", "--gres=gpu:2", "--gres=gpu:a100:1", "--gres=gpu:a100:4", "--gpus-per-node=3"])
        optional = {
            f"-A {self.own(pick(self.held[user] * 10 + list(TREE)))}": 0.4,
            f"-q {self.own(pick(['qa', 'qb'] * 4 + ['qp', 'none']))}": 0.3,
            f"-t {pick(MINUTES + MINUTES[:3] * 2)}": 0.8,
            pick(["--mem=2G", "--mem=10G", "--mem=24G", "--mem=40G", "--mem-per-cpu=500", "--mem-per-cpu=3G"]): 0.35,
            gpus: 0.4 if self.gpus else 0.02,
            f"-C {pick(['old', 'new', 'new'])}": 0.08,
            "--exclusive": 0.06,
            f"--array=1-{pick([2, 4])}": 0.06,
        }
        return Request(user, [f"-p {self.own(*partitions)}", *shape, *self._sometimes(optional)])

    def _sometimes(self, shares):
        return [option for option, share in shares.items() if self.chance(share)]


def _quoted(word):
    """In the file that sacctmgr loads, a colon divides options, and is also part of gres/gpu:a100."""
    name, _sign, value = word.partition("=")
    return word if value.startswith("'") else f"{name}='{value}'"


class Site:
    def __init__(self, seed, islands, version):
        dice = random.Random(seed)
        self.name = f"site{seed}"
        self.islands = [Island(f"{seed}x{number}", dice, version) for number in range(islands)]
        # The periods have no common factor, so a run of seeds goes through the combinations.
        self.settings = [
            f"AccountingStorageEnforce={ENFORCED[seed % 7]}" if ENFORCED[seed % 7] else "",
            f"EnforcePartLimits={PARTITION_LIMITS[seed % 3]}",
            *MEMORY[seed % 5].split(),
        ]

    def load(self):
        return [island.load() for _twice in range(2) for island in self.islands if island.chance(0.7)]

    def lines(self, kind):
        return [line for island in self.islands for line in getattr(island, kind)]

    @property
    def users(self):
        return [user for island in self.islands for user in island.held]
