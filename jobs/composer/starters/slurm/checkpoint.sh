#!/bin/bash
#SBATCH --job-name=training
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Five minutes before the time limit, train gets USR1. It must then save a checkpoint and exit with 99.
# The job goes back in the queue, and continues from there, at most this many times:
MAX_RESTARTS=5

# A sample that counts steps. Put your own program in its place, as: exec python train.py --resume
STEPS=5
train() {
  local checkpoint="checkpoint-$SLURM_JOB_ID" step=0
  [ ! -f "$checkpoint" ] || step=$(cat "$checkpoint")
  echo "Starting at step $step"
  trap 'echo "$step" >"$checkpoint"; echo "Saved step $step"; exit 99' USR1
  while ((step < STEPS)); do sleep 1; step=$((step + 1)); done
  echo "Finished $step steps"
}

# In the background, because bash handles a signal only between commands.
train &
training=$! signalled=yes
trap 'signalled=yes; kill -USR1 "$training"' USR1
while [ -n "$signalled" ]; do signalled= status=0; wait "$training" || status=$?; done

[ "$status" = 99 ] || exit "$status"
if ((${SLURM_RESTART_COUNT:-0} >= MAX_RESTARTS)); then
  echo "Not finished after $MAX_RESTARTS restarts; the checkpoint is kept." >&2
  exit 99
fi
scontrol requeue "$SLURM_JOB_ID"
