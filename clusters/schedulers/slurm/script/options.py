"""sbatch's options, version by version."""

from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from clusters.schedulers.scripts import Flavour
from clusters.schedulers.slurm.releases import OLDEST, Release, release


class Takes(Enum):
    NOTHING = ""
    VALUE = "="
    GLUED_VALUE = "?"
    """Optional, and so only as --name=value."""


@dataclass(frozen=True)
class Option:
    name: str
    letter: str
    takes: Takes
    carries_over: bool
    """Into the later components of a heterogeneous job."""

    @classmethod
    def of(cls, spec: str, *, carries_over: bool = False) -> "Option":
        name, _, letter = spec.rstrip("=?").partition("/")
        return cls(name, letter, Takes(spec[len(spec.rstrip("=?")) :]), carries_over)


# Each is NAME, then /LETTER if it has one, then its kind of value as in Takes.
FOR_THE_JOB = """
    account/A= acctg-freq= array/a= autocomplete= batch= bbf= begin/b= chdir/D= cluster= cluster-constraint=
    clusters/M= comment= container= container-id= container-type= context= deadline= delay-boot= dependency/d=
    error/e= exclude/x= export= export-file= external extra= get-user-env? gid= help/h hold/H ignore-pbs input/i=
    job-name/J= kill-on-invalid-dep= mcs-label= mem= mem-update= nice? no-kill/k? no-requeue oom-kill-step? open-mode=
    output/o= parsable prefer= priority= profile= propagate? qos/q= quiet/Q reboot requeue reservation= signal= stepmgr
    test-only time/t= time-min= uid= usage verbose/v version/V wait/W wait-all-nodes= wckey= wrap=
"""
FOR_ONE_COMPONENT = """
    bb= consolidate-segments constraint/C= contiguous core-spec/S= cores-per-socket= cpu-freq= cpus-per-gpu=
    cpus-per-task/c= distribution/m= exclusive? extra-node-info/B= gpu-bind= gpu-freq= gpus/G= gpus-per-node=
    gpus-per-socket= gpus-per-task= gres= gres-flags= hint= licenses/L= mail-type= mail-user= mem-bind= mem-per-cpu=
    mem-per-gpu= mincpus= network= nodefile/F= nodelist/w= nodes/N= ntasks/n= ntasks-per-core= ntasks-per-gpu=
    ntasks-per-node= ntasks-per-socket= ntasks-per-tres= overcommit/O oversubscribe/s partition/p= power= resources=
    resv-ports? segment= sockets-per-node= spread-job spread-segments switches= tasks-per-node= thread-spec=
    threads-per-core= tmp= tres-bind= tres-per-task= use-min-nodes
"""
ALIASES = {"tasks-per-node": "ntasks-per-node", "cluster": "clusters"}

ADDED = {
    (23, 2): ("autocomplete", "container-id", "extra", "tres-per-task"),
    (23, 11): ("tres-bind",),
    (24, 5): ("resv-ports", "segment", "stepmgr"),
    (24, 11): ("oom-kill-step",),
    (25, 5): ("external",),
    (25, 11): ("consolidate-segments", "resources", "spread-segments"),
    (26, 5): ("container-type", "mem-update"),
}


class OptionTable:
    def __init__(self, options: list[Option], later: frozenset[str]) -> None:
        self.by_name = {option.name: option for option in options}
        self.by_letter = {option.letter: option for option in options if option.letter}
        self._by_prefix: dict[str, list[Option]] = {}
        for option in options:
            for length in range(len(option.name)):
                self._by_prefix.setdefault(option.name[:length], []).append(option)
        self._later = later

    def candidates(self, typed: str) -> list[Option]:
        """As getopt_long has it: the exact name, or else every name that starts so."""
        if typed in self.by_name:
            return [self.by_name[typed]]
        found = self._by_prefix.get(typed, [])
        return [option for option in found if option.name not in self._later] or found


def table_for(flavour: Flavour) -> OptionTable:
    return _table(release(flavour.version), tuple(flavour.site_options))


@lru_cache(maxsize=32)
def _table(version: Release | None, site_options: tuple[str, ...]) -> OptionTable:
    """With no version, every version's options are known, and a new one spoils no old abbreviation."""
    later = frozenset(name for since, names in ADDED.items() if since > (version or OLDEST) for name in names)
    specs = dict.fromkeys(FOR_THE_JOB.split(), True) | dict.fromkeys([*FOR_ONE_COMPONENT.split(), *site_options], False)
    if version is None or version >= (25, 11):
        specs["requeue?"] = specs.pop("requeue")
    if version and version >= (25, 5):
        specs["get-user-env"] = specs.pop("get-user-env?")
    if version == (23, 11):
        del specs["export-file="]  # It came back in the next release.
    options = []
    for spec, carries_over in specs.items():
        option = Option.of(spec, carries_over=carries_over)
        is_gone = version and (option.name in later or (option.name == "power" and version >= (24, 5)))
        if spec in site_options or not is_gone:
            options.append(option)
    return OptionTable(options, later)
