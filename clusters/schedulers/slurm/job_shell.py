"""The bash by which a running job learns about its allocation, and reaches its other nodes."""

from clusters.schedulers.scripts import JobShell

NODE_GROUPS = """\
node_groups() {
  [ -n "${SLURM_HET_SIZE-}" ] || { echo "all:$SLURM_JOB_NUM_NODES"; return; }
  local group count
  for ((group = 0; group < SLURM_HET_SIZE; group++)); do
    count=SLURM_JOB_NUM_NODES_HET_GROUP_$group; echo "$group:${!count}"
  done
}
on_nodes() {
  local group=${1%:*} count=${1#*:} options=(); shift
  [ "$group:$count" != all:1 ] || { ("$@"); return; }
  [ "$group" = all ] || options=(--het-group="$group")
  srun "${options[@]}" --overlap --export=ALL --mpi=none --chdir=/ \\
    --nodes="$count" --ntasks="$count" --ntasks-per-node=1 bash -c "$(declare -f "$@")"'; "$@"' bash "$@"
}
"""

# SLURM_TASKS_PER_NODE is such as 4(x2),1: the first two nodes have four tasks each.
LIST_HOSTS = """\
list_hosts() {
  local suffix nodes tasks suffixes=("")
  [ -z "${SLURM_HET_SIZE-}" ] || suffixes=($(seq -f _HET_GROUP_%g 0 $((SLURM_HET_SIZE - 1))))
  for suffix in "${suffixes[@]}"; do
    nodes=SLURM_JOB_NODELIST$suffix tasks=SLURM_TASKS_PER_NODE$suffix
    paste <(scontrol show hostnames "${!nodes}") \\
      <(tr , '\\n' <<<"${!tasks}" | awk -F '[(x)]+' '{for (i = 0; i < ($2 ? $2 : 1); i++) print $1}') |
      awk '{for (i = 0; i < $2; i++) print $1}'
  done
}
"""

END_TIME = (
    "SLURM_TIME_FORMAT=%s squeue --noheader --format=%e "
    '--jobs="${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}" | head -n 1'
)


def launcher(components: int, flags: str) -> str:
    groups = f"--het-group=0-{components - 1}" if components > 1 else ""
    # 22.05 does not pass --cpus-per-task from sbatch on to srun.
    cores = '--cpus-per-task="${SLURM_CPUS_PER_TASK:-1}"' if components == 1 else ""
    return " ".join(filter(None, ["srun", flags, groups, cores]))


JOB_SHELL = JobShell(
    job_id="SLURM_JOB_ID",
    array_id="SLURM_ARRAY_JOB_ID",
    array_index="SLURM_ARRAY_TASK_ID",
    node_name="SLURMD_NODENAME",
    enter_folder="",
    node_groups=NODE_GROUPS,
    list_hosts=LIST_HOSTS,
    end_time=END_TIME,
    launcher_name="srun",
    launcher=launcher,
)
