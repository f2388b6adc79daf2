# Asks for the quota that holds in one folder. It prints five parts with a NUL between them: the whole disk's figures,
# the method, the id or fileset that was asked about, what the tool printed, and its exit status.
folder=$1 method=$2 holder=$3 command=$4
export LC_ALL=C PATH=$PATH:/usr/sbin:/usr/lpp/mmfs/bin

cd && cd -P -- "$folder" 2>/dev/null || exit 3

patiently() { timeout --kill-after=1 10 "$@"; }
has() { command -v "$1" >/dev/null || { echo "$1 is not installed." >&2; false; }; }
of_disk() { patiently df --block-size=1 --output="$1" . | tail -n +2; }
fileset() { patiently mmlsattr -L . | sed -n 's/^fileset name: *//p'; }

disk=$(of_disk used,avail,iused,iavail)
if [[ $method == auto ]]; then
  read -r type < <(of_disk fstype)
  if [[ $type == lustre || $type == gpfs ]]; then method=$type
  elif [[ $holder != folder ]] && command -v quota >/dev/null; then method=quota
  else method=none; fi
fi

case $holder in
  user) flag=-u id=$(id -u) ;;
  group) flag=-g id=$(stat -c %g .) ;;
esac
printf '%s\0' "$disk" "$method"

case $method in
  quota)
    printf '%s\0' "$id"
    # Given a folder that is not a mount point, it says that there is no quota.
    has quota && patiently quota --verbose --raw-grace "$flag" --filesystem-list "$(of_disk target)" ;;
  lustre)
    printf '\0'
    has lfs && if [[ $holder == folder ]]; then
      read -r id _ < <(patiently lfs project -d .)
      # Project 0 is everything that is in no project.
      if [[ $id == [1-9]* ]]; then patiently lfs quota -p "$id" "$PWD"; else echo "It has no project id." >&2; fi
    else patiently lfs quota "$flag" "$id" "$PWD"; fi ;;
  gpfs)
    has mmlsquota && name=$(fileset)
    printf '%s\0' "$name"
    read -r device < <(of_disk source)
    [[ $holder == folder ]] && flag=-j id=$name
    # The root fileset is everything that is in no other.
    if [[ $holder == folder && ${name:-root} == root ]]; then echo "It is in no fileset of its own." >&2
    elif command -v mmlsquota >/dev/null; then patiently mmlsquota "$flag" "$id" -v -Y "${device#/dev/}"; fi ;;
  command)
    printf '\0'
    patiently bash -c "$command" bash "$PWD" ;;
  *) printf '\0' ;;
esac
printf '\0%d' $?
