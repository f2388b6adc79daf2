"""sbatch under the person's own variables, which apply only where the script is silent.

Left alone, sbatch lets a variable override a directive, and so the form.
"""

import re
from collections.abc import Mapping
from contextlib import suppress

from clusters.schedulers.scripts import Flavour
from clusters.schedulers.slurm.commands import output_of
from clusters.schedulers.slurm.script.header import Directive, Header
from clusters.schedulers.slurm.submit_line import with_options
from clusters.schedulers.submit_lines import Given
from clusters.shell import Command, Shell, bash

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
# The options that decide whether a job may run, and that sbatch also takes from a variable.
OF_THE_REQUEST = """
    account partition qos reservation constraint time array exclusive mem mem-per-cpu mem-per-gpu
    gres gpus gpus-per-node gpus-per-socket gpus-per-task cpus-per-gpu
"""
LIST_VARIABLES = "env -0 | grep -z '^SBATCH_' | head -zn 50; true"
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
    directives = _directives(script)
    clusters = dict.fromkeys(directive.value for directive in directives if directive.name == "clusters")
    # sbatch also obeys another scheduler's directives, which may set anything.
    overruled = ALL if TRANSLATED.search(script) else " ".join(_overruled_by(directives))
    return bash(SBATCH, ",".join(clusters), overruled)


def read_variables(shell: Shell) -> dict[str, str]:
    """Those that the person's login files export, and that the portal lets sbatch see."""
    listing = output_of("env", shell.run(Command(bash(LIST_VARIABLES), interactive=True, max_bytes=2**18)))
    pairs = (entry.partition("=") for entry in sorted(listing.split("\0")) if entry)
    return {name: value for name, _sign, value in pairs if name not in NEVER_APPLIED}


def of_the_request(variables: Mapping[str, str]) -> dict[str, str]:
    names = {_variable_for(option) for option in OF_THE_REQUEST.split()}
    return {name: value[:1000] for name, value in variables.items() if name in names}


def with_variables(script: str, variables: Mapping[str, str], flavour: Flavour) -> str:
    """The same request as directives alone."""
    if not variables or TRANSLATED.search(script):
        return script
    overruled = _overruled_by(_directives(script))
    for option in OF_THE_REQUEST.split():
        name = _variable_for(option)
        # Only --exclusive stands without a value. Any other would take the next directive for its own.
        if name in variables and name not in overruled and (variables[name] or option == "exclusive"):
            with suppress(ValueError):  # The dry run tells what sbatch makes of such a value.
                script = with_options(script, [Given(f"--{option}", variables[name] or None)], flavour)
    return script


def _directives(script: str) -> list[Directive]:
    return [directive for section in Header(script, Flavour()).sections for directive in section.directives]


def _overruled_by(directives: list[Directive]) -> list[str]:
    options, names = {directive.name for directive in directives}, list(NEVER_APPLIED)
    for option in sorted(options.union(*(rivals for rivals in RIVALS if rivals & options))):
        names += [_plain_variable(option), *NAMED_OTHERWISE.get(option, [])]
    return names


def _variable_for(option: str) -> str:
    return NAMED_OTHERWISE.get(option, [_plain_variable(option)])[0]


def _plain_variable(option: str) -> str:
    return f"SBATCH_{option.upper().replace('-', '_')}"
