"""sbatch under the person's own variables, which apply only where the script is silent.

Left alone, sbatch lets a variable override a directive, and so the form.
"""

import re

from clusters.schedulers.scripts import Flavour
from clusters.schedulers.slurm.script.header import Header
from clusters.shell import bash

# Most variables are named for their option, as SBATCH_OPEN_MODE is for --open-mode.
NAMED_OTHERWISE = {
    "array": ["SBATCH_ARRAY_INX"],
    "bb": ["SBATCH_BURST_BUFFER"],
    "clusters": ["SLURM_CLUSTERS"],
    "cpu-freq": ["SBATCH_CPU_FREQ_REQ"],
    "hint": ["SLURM_HINT"],
    "mem": ["SBATCH_MEM_PER_NODE"],
    "switches": ["SBATCH_REQ_SWITCH", "SBATCH_WAIT4SWITCH"],
    "time": ["SBATCH_TIMELIMIT"],
}
# A script that has one of these has spoken for the others, which would undo it, add to it or be refused beside it.
RIVALS = (
    {"mem", "mem-per-cpu", "mem-per-gpu"},
    {"gres", "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task", "tres-per-task"},
    {"cpus-per-task", "cpus-per-gpu"},
    {"requeue", "no-requeue"},
    {"exclusive", "oversubscribe"},
    {"core-spec", "thread-spec"},
    {"hint", "threads-per-core", "ntasks-per-core", "extra-node-info"},
)
# These concern sbatch itself, whose reply the portal has to read.
NEVER_APPLIED = ("SBATCH_WAIT", "SBATCH_DEBUG", "SBATCH_TEST_ONLY")
TRANSLATED = re.compile(r"^#(?:PBS|BSUB)\b", re.MULTILINE)
ALL = "all"

NO_CLUSTER_NAME = "Slurm did not say which cluster this is."
# The portal could neither follow nor cancel a job on another cluster, where its id is some other job's.
SBATCH = f"""
wanted=$1
if [ "$2" = {ALL} ]; then unset ${{!SBATCH_@}}; else unset $2; fi
shift 2
wanted=${{wanted:-${{SLURM_CLUSTERS:-$SBATCH_CLUSTERS}}}}
unset SLURM_CLUSTERS SBATCH_CLUSTERS
if [ -n "$wanted" ]; then
  here=$(scontrol show config 2>/dev/null | sed -n 's/^ClusterName *= *//p')
  [ -n "$here" ] || {{ echo "{NO_CLUSTER_NAME}" >&2; exit 1; }}
  if [ "$wanted" != "$here" ]; then
    echo "--clusters, SLURM_CLUSTERS or SBATCH_CLUSTERS asks for '$wanted', and the portal follows jobs only on" \\
      "'$here'. Choose that cluster in the portal, or put #SBATCH --clusters=$here in the script." >&2
    exit 1
  fi
fi
exec sbatch "$@"
"""


def sbatch_for(script: str) -> list[str]:
    """To be followed by sbatch's arguments."""
    directives = [directive for section in Header(script, Flavour()).sections for directive in section.directives]
    clusters = dict.fromkeys(directive.value for directive in directives if directive.name == "clusters")
    # sbatch also obeys another scheduler's directives, which may set anything.
    overruled = ALL if TRANSLATED.search(script) else " ".join(_overruled_by({each.name for each in directives}))
    return bash(SBATCH, ",".join(clusters), overruled)


def _overruled_by(options: set[str]) -> list[str]:
    names = list(NEVER_APPLIED)
    for option in sorted(options.union(*(rivals for rivals in RIVALS if rivals & options))):
        names += [f"SBATCH_{option.upper().replace('-', '_')}", *NAMED_OTHERWISE.get(option, [])]
    return names
