#!/bin/bash
#SBATCH --job-name=openmp
#SBATCH --time=00:10:00
#SBATCH --cpus-per-task=4

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK

# A sample program. Put your own in its place.
gcc -fopenmp -x c -o "threads-$SLURM_JOB_ID" - <<'SOURCE' || exit
#include <omp.h>
#include <stdio.h>
int main(void) {
#pragma omp parallel
  printf("Thread %d of %d\n", omp_get_thread_num(), omp_get_num_threads());
}
SOURCE
"./threads-$SLURM_JOB_ID"
