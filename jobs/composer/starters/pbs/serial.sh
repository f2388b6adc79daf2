#!/bin/bash
#PBS -N my-job
#PBS -l walltime=00:10:00
#PBS -l select=1
#PBS -j oe
#PBS -k oed

# Your commands go here, as you would type them.
echo "Hello from $(whoami) on $HOSTNAME, in $PWD"
