#!/bin/bash
#SBATCH --job-name=multi-partition
#SBATCH --time=00:10:00
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH hetjob
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1

echo "Tasks on each node:"
uniq -c "$MACHINEFILE"

# A colon divides what each component runs.
srun bash -c 'echo "First component on $SLURMD_NODENAME"' : bash -c 'echo "Second component on $SLURMD_NODENAME"'
