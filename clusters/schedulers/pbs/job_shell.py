"""The bash by which a running job learns about its allocation, and reaches its other hosts."""

from clusters.schedulers.scripts import JobShell

# pbs_tmrsh carries neither input nor output, so both go through a folder in the home.
NODE_GROUPS = """\
node_groups() { awk '!seen[$0]++ {print $0 ":1"}' "$PBS_NODEFILE"; }
on_nodes() {
  local host=${1%:*} relay task status=0; shift
  [ "$host" != "$(head -n 1 "$PBS_NODEFILE")" ] || { ("$@"); return $?; }
  relay=$(mktemp -d ~/.pbs-relay-XXXXXX) && : >"$relay/out" || return
  { export -p; declare -f "$@"; echo 'HOSTNAME=$(uname -n)'
    echo 'exec < <(trap "" TERM; until [ -s "${0%/*}/in" ]; do sleep 1; done; cat "${0%/*}/in") >"${0%/*}/out"'
    printf '%q ' "$@"
  } >"$relay/run"
  { read -r; echo "$REPLY" >"$relay/in"; } <&0 >/dev/null 2>&1 &
  pbs_tmrsh "$host" /bin/bash "$relay/run" >/dev/null & task=$!
  tail -n +1 -s 0.2 -f --pid="$task" "$relay/out"; wait "$task" || status=$?
  rm -rf -- "$relay"; return "$status"
}
"""

# Substates 60 to 63 are those of a job that is being rerun.
DESCRIBE_JOB = """\
qstat -f "$PBS_JOBID" 2>/dev/null | awk -F '[ :]+' -v id="${PBS_JOBID%%[!0-9]*}${PBS_ARRAY_INDEX:+_$PBS_ARRAY_INDEX}" \\
  -v began="$(($(date +%s) - SECONDS))" '$2 == "run_count" {runs += $4 - 1} $2 == "substate" {runs += $4 ~ /^6[0-3]$/}
  $2 == "Resource_List.walltime" {end = began + $4 * 3600 + $5 * 60 + $6} END {printf "%s %d %.0f\\n", id, runs, end}'
"""

# $TMPDIR is the job's own, and PBS deletes it with whatever is still in it. The folder round it lasts.
DEFAULT_SCRATCH = '$([ -w "${TMPDIR%/*}" ] && echo "${TMPDIR%/*}" || echo "${TMPDIR:-/var/tmp}")'


def launcher(components: int, flags: str) -> str:
    # An MPI that was built without PBS's library learns of the job's hosts in no other way.
    return " ".join(filter(None, ["mpiexec", flags, '-n "$(wc -l <"$PBS_NODEFILE")" -machinefile "$PBS_NODEFILE"']))


def run_on(node: str, partition: str, account: str) -> list[str]:
    # Without the queue, since one that a job was routed to may take no jobs directly.
    return ["qsub", "-l", f"select=1:host={node.partition('.')[0]}", "--", "/usr/bin/env"]


JOB_SHELL = JobShell(
    job_id="PBS_JOBID",
    array_id="PBS_ARRAY_ID",
    array_index="PBS_ARRAY_INDEX",
    node_name="HOSTNAME",
    overrides=frozenset({"TMPDIR", "NCPUS", "OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES"}),
    enter_folder='cd "$PBS_O_WORKDIR" || exit',
    node_groups=NODE_GROUPS,
    list_hosts='list_hosts() { cat "$PBS_NODEFILE"; }\n',
    describe_job=DESCRIBE_JOB,
    default_scratch=DEFAULT_SCRATCH,
    run_on=run_on,
    launcher_name="mpiexec",
    launcher=launcher,
)
