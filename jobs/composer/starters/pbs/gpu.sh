#!/bin/bash
#PBS -N gpu
#PBS -l walltime=00:10:00
#PBS -l select=1:ngpus=1:ncpus=4:mem=8gb
#PBS -j oe
#PBS -k oed

# Where the site has PBS set CUDA_VISIBLE_DEVICES, read it if you like, but never set it.
echo "GPUs for this job: ${CUDA_VISIBLE_DEVICES-not told}"
if command -v nvidia-smi >/dev/null; then nvidia-smi; fi
