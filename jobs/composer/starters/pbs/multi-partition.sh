#!/bin/bash
#PBS -N mixed-chunks
#PBS -l walltime=00:10:00
#PBS -l select=1:ncpus=2:mpiprocs=2+1:ncpus=1:ngpus=1:mpiprocs=1
#PBS -j oe
#PBS -k oed

# A + divides the kinds of chunk. These commands run in the first.
echo "Tasks on each host:"
uniq -c "$MACHINEFILE"
