#!/bin/bash
#SBATCH -J run

# >>> cluster-portal at-exit
# at_exit COMMAND runs it when the job ends, the latest first, and keeps the exit status.
exit_steps=()
at_exit() { exit_steps=("$1" "${exit_steps[@]}"); }
finish_job() {
  exit_status=$?; set +eu; trap '' TERM PIPE
  [ "$BASHPID" = $$ ] || exit
  for step in "${exit_steps[@]}"; do eval "$step"; done
  exit "$exit_status"
}
trap finish_job EXIT
trap 'exit 143' TERM
# <<< cluster-portal at-exit 2c244d78

# >>> cluster-portal every-node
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
  srun "${options[@]}" --overlap --export=ALL --mpi=none --chdir=/ \
    --nodes="$count" --ntasks="$count" --ntasks-per-node=1 bash -c "$(declare -f "$@")"'; "$@"' bash "$@"
}
on_every_node() {
  local group status=0
  for group in $(node_groups); do on_nodes "$group" "$@" </dev/null || status=$?; done
  return "$status"
}
# <<< cluster-portal every-node 09c694b1

# >>> cluster-portal staging {"inputs": "data/in.txt simulate", "results": "out*", "margin": 60}
export STAGE_HOME=$PWD STAGE_FOLDER=$(SLURMD_NODENAME=%node%; echo "${TMPDIR:-/tmp}/job-$SLURM_JOB_ID")
stage_in() {
  local folder=${STAGE_FOLDER//%node%/$SLURMD_NODENAME}
  mkdir -p "${folder%/*}" || return
  mkdir -m 700 "$folder" 2>/dev/null || { [ -O "$folder" ]; return; }
  cd "$STAGE_HOME" && cp -aL -- data/in.txt simulate "$folder" || { rm -rf -- "$folder"; return 1; }
  touch "$folder/.staged-$SLURMD_NODENAME" && sleep 1
}
stage_out() (
  set +eu -o pipefail
  mark=.staged-$SLURMD_NODENAME found=() absent=
  cd "${STAGE_FOLDER//%node%/$SLURMD_NODENAME}" 2>/dev/null && [ -e "$mark" ] || exit 0
  [ "$1" = last ] || { touch "$mark.next"; sleep 1; }
  changed() { find "$@" ! -type d ! -name '.staged-*' -cnewer "$mark" -print0; }
  for result in out*; do if [ -e "$result" ]; then found+=("./$result"); else absent=$result; fi; done
  if [ "${#found[@]}" != 0 ]; then
    arriving=$(mktemp -d "$STAGE_HOME/.arriving-XXXXXX") &&
      changed "${found[@]}" | xargs -0r cp -a --parents -t "$arriving" && cp -RPlf "$arriving/." "$STAGE_HOME"
    copied=$?; rm -rf -- "$arriving"
    [ "$copied" = 0 ] || { echo "Results could not be copied back, and remain in $PWD" >&2; exit 1; }
  fi
  if [ "$1" != last ]; then mv -f "$mark.next" "$mark"
  elif [ -n "$absent" ] && [ "$(changed . | wc -c)" != 0 ]; then echo "No $absent in $PWD, which is kept" >&2
  else rm -rf -- "$PWD"; fi
)
rescue_results() {
  trap 'kill $! 2>/dev/null; exit' TERM
  local end
  while end=$(SLURM_TIME_FORMAT=%s squeue --noheader --format=%e --jobs="${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}" | head -n 1); do
    [[ $end =~ ^[0-9]+$ ]] && end=$((end - $(date +%s) - 60)) || end=60
    [ "$end" -gt 0 ] || { on_every_node stage_out early; return; }
    sleep "$end" & wait $!
  done
}
leave_scratch() {
  kill "$rescuer" 2>/dev/null; cd "$STAGE_HOME"
  on_every_node stage_out last || { stage_out last; [ "$exit_status" != 0 ] || exit_status=1; }
}
at_exit leave_scratch
rescue_results & rescuer=$!; disown
on_every_node stage_in || exit
cd "${STAGE_FOLDER//%node%/$SLURMD_NODENAME}" || exit
# <<< cluster-portal staging 4f6eebfd

./simulate
