#!/bin/bash
#PBS -N training
#PBS -l walltime=04:00:00
#PBS -l select=1:ncpus=1
#PBS -j oe
#PBS -k oed

# Five minutes before the time limit, train gets USR1. It must then save a checkpoint and exit with 99.
# The script submits itself again, and continues from there, at most this many times:
MAX_RESTARTS=5 WARNING_SECONDS=300
FIRST_JOB=${FIRST_JOB:-$PBS_JOBID} RESTARTS=${RESTARTS:-0}

# A sample that counts steps. Put your own program in its place, as: exec python train.py --resume
STEPS=5
train() {
  local checkpoint="$PBS_O_WORKDIR/checkpoint-$FIRST_JOB" step=0
  [ ! -f "$checkpoint" ] || step=$(cat "$checkpoint")
  echo "Starting at step $step"
  trap 'echo "$step" >"$checkpoint"; echo "Saved step $step"; exit 99' USR1
  while ((step < STEPS)); do sleep 1; step=$((step + 1)); done
  echo "Finished $step steps"
}

# PBS gives no warning, so the script keeps its own clock.
limit=$(qstat -f "$PBS_JOBID" | awk -F '[ :]+' '/^ +Resource_List.walltime / {print $4 * 3600 + $5 * 60 + $6; exit}')
train &
training=$!
{ sleep $((${limit:?} - WARNING_SECONDS)) && kill -USR1 "$training"; } >/dev/null 2>&1 &
wait "$training"
status=$?

[ "$status" = 99 ] || exit "$status"
if ((RESTARTS >= MAX_RESTARTS)); then
  echo "Not finished after $MAX_RESTARTS restarts; the checkpoint is kept." >&2
  exit 99
fi
# From the job's own folder, and after this run has ended, in case it works in scratch.
cd "$PBS_O_WORKDIR" && qsub -W "depend=afterany:$PBS_JOBID" -v "FIRST_JOB=$FIRST_JOB,RESTARTS=$((RESTARTS + 1))" "$0"
