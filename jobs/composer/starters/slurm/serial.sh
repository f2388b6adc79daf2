#!/bin/bash
#SBATCH --job-name=my-job
#SBATCH --time=00:10:00

# Your commands go here, as you would type them.
echo "Hello from $(whoami) on $SLURMD_NODENAME, in $PWD"
