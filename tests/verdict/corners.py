"""A site written by hand, with one island for each rule of Slurm's that generated sites seldom reach."""

import re
from dataclasses import dataclass

from tests.verdict.sites import Request, Site


@dataclass
class Corner:
    """One person's request, and what Slurm does with it. The partitions pa and pb each have two nodes of 8 cores."""

    options: str
    outcome: str
    pa: str = ""
    pb: str = ""
    limits: str = ""
    """Of the person's account."""
    flags: str = ""
    """Of their QOS."""
    running: tuple[str, ...] = ()
    name: str = ""
    gpus = 0

    def __post_init__(self):
        self.nodes, self.partitions, self.down = [], [], []

    def build(self, name):
        self.name, self.held = name, [f"ann{name}"]
        for partition, numbers, feature, words in (("pa", "1-2", "old", self.pa), ("pb", "3-4", "new", self.pb)):
            nodes = f"n{name}n[{numbers}]"
            size = "CPUs=8 Sockets=1 CoresPerSocket=8 RealMemory=32768"
            self.nodes.append(f"NodeName={nodes} {size} Features={feature} State=CLOUD")
            self.partitions.append(f"PartitionName={partition}{name} Nodes={nodes} {words}")
            self.down += [f"{partition}{name}"] * ("State=DOWN" in words)
        self.qos = [f"add qos qa{name}" + f" Flags={self.flags}" * bool(self.flags)]
        self.associations = [
            "Parent - 'root'",
            ":".join([f"Account - 'lab{name}'", f"QOS='qa{name}'", f"DefaultQOS='qa{name}'", *self.limits.split()]),
            f"Parent - 'lab{name}'",
            f"User - 'ann{name}':DefaultAccount='lab{name}'",
        ]
        return self

    def request(self, options=None):
        return Request(self.held[0], [re.sub(r"\bp[ab]\b", rf"\g<0>{self.name}", options or self.options)])


def corners(release):
    exclusive, reserved, small = "OverSubscribe=EXCLUSIVE", "ReqResv=YES", "MaxMemPerCPU=2048"
    four_cores = "MaxTRESPerJob='cpu=4'"
    stays_exclusive, shares_out_cores = release < (23, 11, 6), release >= (24, 11, 4)
    return {
        "an exclusive partition first in a list": Corner(
            "-p pa,pb", "never" if stays_exclusive else "runs", pa=exclusive, limits=four_cores
        ),
        "an exclusive partition last in a list": Corner("-p pa,pb", "runs", pb=exclusive, limits=four_cores),
        "an exclusive partition after a full one": Corner(
            "-p pa,pb",
            "never" if stays_exclusive else "waits",
            pb=exclusive,
            limits="MaxTRESPerNode='cpu=4'",
            running=("-p pa -N 2 -c 4", "-p pa -N 2 -c 4"),
        ),
        "a reserved partition first in a list": Corner("-p pa,pb", "never", pa=reserved),
        "the same, with a number of nodes": Corner("-p pa,pb -N 1", "runs", pa=reserved),
        "the same, with no such nodes in the last": Corner("-p pa,pb -C old", "refused", pa=reserved),
        "the same, under a limit on nodes": Corner(
            "-p pa,pb", "refused", pa=reserved, limits="MaxTRESPerJob='node=2'", flags="DenyOnLimit"
        ),
        "the same, where the other is closed": Corner("-p pa,pb -N 1", "never", pa=reserved, pb="State=INACTIVE"),
        "over a budget of node-minutes only while it must be spread": Corner(
            "-p pa -n 8 -t 600", "waits", limits="GrpTRESMins='node=1000'", running=("-p pa -N 2 -c 4 -t 10",)
        ),
        "cores for memory are not counted at submission": Corner(
            "-p pa -n 4 --mem-per-cpu=3G", "never", pa=small, limits=four_cores, flags="DenyOnLimit"
        ),
        "cores for memory that make up no whole task": Corner(
            "-p pa -c 4 --mem=12G", "never" if shares_out_cores else "runs", pa=small, limits=four_cores
        ),
        "cores for all of a node's memory": Corner("-p pa --mem=0", "refused", pa=small),
    }


class Corners(Site):
    def __init__(self, release):
        found = corners(tuple(map(int, release.split("."))))
        self.name = "corners"
        self.settings = ["AccountingStorageEnforce=safe,qos", "EnforcePartLimits=NO", "DefMemPerCPU=1024"]
        self.islands = [corner.build(f"c{number}") for number, corner in enumerate(found.values())]
        self.expected = {title: corner.outcome for title, corner in found.items()}

    def load(self):
        return [island.request(options) for island in self.islands for options in island.running]
