#!/bin/bash
# The sandbox's cloud, in which a machine is a slurmd. It is installed as cloud-resume, cloud-suspend and cloud-autoscale.
set -u
root=${0%/bin/*}
set -a
. "$root/etc/cloud.env"
set +a
exec </dev/null >>"$root/log/cloud.log" 2>&1
machines=$root/run/machines
IDLE_SECONDS=5

# A machine holds the lock on its file for as long as it runs.
is_on() { [ -e "$machines/$1" ] && ! flock --nonblock "$machines/$1" true; }

# Each of the two clouds has a quota, and its machines share the first word of their names.
count_on() {
  local file count=0
  for file in "$machines/${1%%-*}"-*; do
    is_on "${file##*/}" && count=$((count + 1))
  done
  echo $count
}

# Past the quota it fails, and tells Slurm nothing.
boot() {
  local name=$1
  shift
  if [ "$(count_on "$name")" -ge "$(cat "$root/etc/cloud.quota")" ]; then
    echo "$name: the quota is used up"
    return 1
  fi
  mkdir -p "$root/spool/$name"
  mkdir -p -m 1777 "$root/tmp/$name"
  (
    flock 8
    setsid --fork env --default-signal bash -c 'sleep 1; "$@" 8>&-; exit' bash "$@" 9>&-
  ) 8>"$machines/$name"
}

halt() {
  is_on "$1" && kill -KILL "$(cat "$root/run/$1.own")"
  flock --wait 5 "$machines/$1" rm -f "$machines/$1" "$root/run/$1.own"
}

# Slurm gives every such node the same port, so each has a host name and a loopback address of its own.
create() {
  local joined number=$((100 + RANDOM % 150))
  local name=compute-hpc-node-$number
  is_on "$name" && return
  sed -i "/ $name\$/d" /etc/hosts
  echo "127.0.1.$number $name" >>/etc/hosts
  boot "$name" unshare --uts bash -c 'hostname "$0" && exec "$@"' "$name" \
    slurmd -D -N "$name" -Z --conf "Feature=hpc-default RealMemory=8192" || return
  for _try in $(seq 50); do
    sleep 0.2
    scontrol update "NodeName=$name" "NodeAddr=127.0.1.$number" 2>/dev/null && break
  done
  # slurmd has its address now. srun must listen on 127.0.0.1, which is where it seems to call from.
  sed -i "/ $name\$/s/^[^ ]*/127.0.0.1/" /etc/hosts
  joined=$(sinfo --noheader --partition=compute --format=%N)
  scontrol update PartitionName=compute "Nodes=${joined:+$joined,}$name"
}

delete() {
  scontrol delete "NodeName=$1" && halt "$1" && unset "idle_since[$1]"
}

# What a site's cron script does: nodes for the first job that waits, and none that stay idle.
autoscale() {
  local wanted name state
  wanted=$(squeue --noheader --partition=compute --states=pending --format='%D %r' | grep -v 'Held\|Depend\|BeginTime')
  wanted=${wanted%% *}
  for ((count = $(count_on compute); count < ${wanted:-0}; count++)); do
    create
  done
  while read -r name state; do
    if [[ $state == alloc* || $state == mix* || $state == comp* || $wanted ]]; then
      unset "idle_since[$name]"
    elif ((SECONDS - ${idle_since[$name]:=$SECONDS} >= IDLE_SECONDS)); then
      delete "$name"
    fi
  done < <(sinfo --noheader --Node --partition=compute --format='%N %t' | grep ^compute)
}

mkdir -p "$machines"
case $0 in
*-resume)
  exec 9>"$root/run/cloud.lock"
  flock 9
  for name in $(scontrol show hostnames "$1"); do boot "$name" slurmd -D -N "$name" -b; done
  ;;
*-suspend)
  for name in $(scontrol show hostnames "$1"); do halt "$name"; done
  ;;
*-autoscale)
  declare -A idle_since=()
  while sleep 1; do autoscale; done
  ;;
esac
exit 0
