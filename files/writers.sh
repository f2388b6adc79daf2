# The signs that a program may be writing to a file. No cluster can say so of its other nodes.
# writers.py sets `outputs`, the output files of the person's running jobs, and `since`, when the first of those began.

# Every save has its file open under this number, and so knows the others that wait for their turn.
descriptor=213
# The stamps of what the portal itself wrote, which is no job's. If they are lost, the person is asked once more.
own_stamps=~/.cluster-portal/written

stamp() { stat -L -c %i-%s-%.9Y -- "$1" 2>/dev/null || echo none; }

note_own() (
  umask 077
  mkdir -p -- "${own_stamps%/*}" && echo "$1" >>"$own_stamps" || exit
  (($(wc -c <"$own_stamps") < 1048576)) || echo "$1" >"$own_stamps"
) 2>/dev/null

# On this node. A descriptor's link has the mode in which it was opened.
files_being_written() { find /proc/[0-9]*/fd -maxdepth 1 -type l ! -name $descriptor -perm -u+w -printf '%l\0' 2>/dev/null; }

# No other file is touched, since its disk may hang.
is_open_for_writing() {
  local real path
  IFS= read -rd '' real < <(readlink -ez -- "$1")
  for path in "${outputs[@]}"; do
    [[ ${path##*/} = "${real##*/}" && $path -ef $1 ]] && return
  done
  while IFS= read -rd '' path; do
    [[ $path = "$real" ]] && return
  done < <(files_being_written)
  return 1
}

may_be_a_jobs() {
  [ "$since" ] && (($(stat -L -c %Y -- "$1") >= since)) || return
  case ${1,,} in # People write these, and jobs do not add to them.
    *.sh | *.py | *.r | *.jl | *.m | *.c | *.h | *.cc | *.cpp | *.cu | *.f | *.f90) return 1 ;;
  esac
  ! head -c 2 -- "$1" | grep -qF '#!' && ! grep -qsxF -e "$(stamp "$1")" -- "$own_stamps"
}

sign_of_a_writer() {
  if is_open_for_writing "$1"; then
    echo in-use
  elif may_be_a_jobs "$1"; then
    echo may-be-in-use
  fi
}
