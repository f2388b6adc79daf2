#!/bin/bash
#SBATCH --nodes=1
#SBATCH --output=session.log
#SBATCH --no-requeue

# cluster-portal: session
