#!/bin/bash
#SBATCH --job-name=gpu
#SBATCH --time=00:10:00
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G

# The scheduler sets CUDA_VISIBLE_DEVICES. Read it if you like, but never set it.
echo "GPUs for this job: $CUDA_VISIBLE_DEVICES"
if command -v nvidia-smi >/dev/null; then nvidia-smi; fi
