#!/bin/bash
#PBS -N array
#PBS -l walltime=00:10:00
#PBS -l select=1:ncpus=1
#PBS -J 1-4%2
#PBS -j oe
#PBS -k oed

# These commands run once for each index.
echo "Working on input-$PBS_ARRAY_INDEX"
