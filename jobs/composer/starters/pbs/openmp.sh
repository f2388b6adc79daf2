#!/bin/bash
#PBS -N openmp
#PBS -l walltime=00:10:00
#PBS -l select=1:ncpus=4:ompthreads=4
#PBS -j oe
#PBS -k oed

# PBS sets OMP_NUM_THREADS from ompthreads.

# A sample program. Put your own in its place.
gcc -fopenmp -x c -o "threads-$PBS_JOBID" - <<'SOURCE' || exit
#include <omp.h>
#include <stdio.h>
int main(void) {
#pragma omp parallel
  printf("Thread %d of %d\n", omp_get_thread_num(), omp_get_num_threads());
}
SOURCE
"./threads-$PBS_JOBID"
