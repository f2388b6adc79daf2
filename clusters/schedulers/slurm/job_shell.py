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
  [ "$group:$count" != all:1 ] || { ("$@"); return $?; }
  [ "$group" = all ] || options=(--het-group="$group")
  srun "${options[@]}" --overlap --export=ALL --mpi=none --chdir=/ --wait=0 --kill-on-bad-exit=0 \\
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

# The variables are second best: a job that was submitted by another job inherits those that it does not set itself.
DESCRIBE_JOB = """\
SLURM_TIME_FORMAT=%s squeue -h -t all -j "$SLURM_JOB_ID" -O JobID:30,JobArrayID:30,RestartCnt,EndTime 2>/dev/null |
  awk -v id="$SLURM_JOB_ID" '$1 == id {sub(/[+].*/, "", $2); print $2, $3, $4 + 0}' | grep . ||
  echo "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID} ${SLURM_RESTART_COUNT:-0} 0"
"""


def launcher(components: int, flags: str) -> str:
    groups = f"--het-group=0-{components - 1}" if components > 1 else ""
    # 22.05 does not pass --cpus-per-task from sbatch on to srun.
    cores = '--cpus-per-task="${SLURM_CPUS_PER_TASK:-1}"' if components == 1 else ""
    return " ".join(filter(None, ["srun", flags, groups, cores]))


def run_on(node: str, partition: str, account: str) -> list[str]:
    options = {"nodelist": node, "partition": partition, "account": account}
    return ["srun", *(f"--{name}={value}" for name, value in options.items() if value)]


JOB_SHELL = JobShell(
    job_id="SLURM_JOB_ID",
    array_id="SLURM_ARRAY_JOB_ID",
    array_index="SLURM_ARRAY_TASK_ID",
    node_name="SLURMD_NODENAME",
    overrides=frozenset({"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}),
    enter_folder="",
    node_groups=NODE_GROUPS,
    list_hosts=LIST_HOSTS,
    describe_job=DESCRIBE_JOB,
    default_scratch="${TMPDIR:-/tmp}",
    run_on=run_on,
    launcher_name="srun",
    launcher=launcher,
)
