#!/bin/bash
#PBS -l select=1
#PBS -o session.log
#PBS -j oe
#PBS -k oed
#PBS -r n

# cluster-portal: session
