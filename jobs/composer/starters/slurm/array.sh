#!/bin/bash
#SBATCH --job-name=array
#SBATCH --time=00:10:00
#SBATCH --array=1-4%2

# These commands run once for each index, two at a time.
echo "Working on input-$SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT"
