#!/bin/bash
#PBS -N mpi
#PBS -l walltime=00:10:00
#PBS -l select=2:ncpus=2:mpiprocs=2
#PBS -j oe
#PBS -k oed

# A sample program. Put your own in its place,
# and load your site's MPI module if it has one.
mpicc -x c -o "hello-$PBS_JOBID" - <<'SOURCE' || exit
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
  int rank, size, sum, length;
  char host[MPI_MAX_PROCESSOR_NAME];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Get_processor_name(host, &length);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("Rank %d of %d on %s; the ranks add up to %d\n", rank, size, host, sum);
  MPI_Finalize();
}
SOURCE
