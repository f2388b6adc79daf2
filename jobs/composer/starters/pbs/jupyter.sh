#!/bin/bash
#PBS -N jupyter
#PBS -l walltime=02:00:00
#PBS -l select=1
#PBS -j oe
#PBS -k oed

# cluster-portal: session
# JupyterLab must be on the PATH: load its module or environment under "Software".
PATH=$PATH:~/.local/bin  # where pip install --user puts it
command -v jupyter >/dev/null || { echo "There is no jupyter command here. Try: pip install --user jupyterlab" >&2; exit 127; }

# The token goes through the environment and a private file. Anyone on the node can read a command line.
export JUPYTER_TOKEN=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
host=$(hostname)
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')

# The job's page reads this file, and shows the way in.
session=~/.cluster-portal/session-$PBS_JOBID
mkdir -p ~/.cluster-portal && (umask 077; echo "$host $port /lab?token=$JUPYTER_TOKEN" >"$session") || exit

jupyter lab --no-browser --ip="$host" --port="$port" --port-retries=0
