"""The bash by which a running job learns about its allocation, and reaches its other hosts."""

from clusters.schedulers.scripts import JobShell

# pbs_tmrsh carries neither input nor output, so both go through a folder in the home.
NODE_GROUPS = """\
node_groups() { awk '!seen[$0]++ {print $0 ":1"}' "$PBS_NODEFILE"; }
on_nodes() {
  local host=${1%:*} relay task status=0; shift
  [ "$host" != "$(head -n 1 "$PBS_NODEFILE")" ] || { ("$@"); return; }
  relay=$(mktemp -d ~/.pbs-relay-XXXXXX) && : >"$relay/out" || return
  { export -p; declare -f "$@"; echo 'HOSTNAME=$(uname -n)'; printf '%q ' "$@"
    echo '< <(until [ -e "${0%/*}/go" ]; do sleep 1; done; echo) >"${0%/*}/out"'; } >"$relay/run"
  { read -r; touch "$relay/go"; } <&0 >/dev/null 2>&1 &
  pbs_tmrsh "$host" /bin/bash "$relay/run" >/dev/null & task=$!
  tail -n +1 -s 0.2 -f --pid="$task" "$relay/out"; wait "$task" || status=$?
  rm -rf -- "$relay"; return "$status"
}
"""

END_TIME = (
    """qstat -f "$PBS_JOBID" | awk -F '[ :]+' -v began="$(($(date +%s) - SECONDS))" """
    """'/^ +Resource_List.walltime / {printf "%.0f", began + $4 * 3600 + $5 * 60 + $6; exit}'"""
)


def launcher(components: int, flags: str) -> str:
    # An MPI that was built without PBS's library learns of the job's hosts in no other way.
    return " ".join(filter(None, ["mpiexec", flags, '-n "$(wc -l <"$PBS_NODEFILE")" -machinefile "$PBS_NODEFILE"']))


JOB_SHELL = JobShell(
    job_id="PBS_JOBID",
    array_id="PBS_ARRAY_ID",
    array_index="PBS_ARRAY_INDEX",
    node_name="HOSTNAME",
    enter_folder='cd "$PBS_O_WORKDIR" || exit',
    node_groups=NODE_GROUPS,
    list_hosts='list_hosts() { cat "$PBS_NODEFILE"; }\n',
    end_time=END_TIME,
    launcher_name="mpiexec",
    launcher=launcher,
)
