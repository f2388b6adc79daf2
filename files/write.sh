# Gives a file the contents of an uploaded copy, and prints an Outcome (see writing.py) and the file's stamp.
# A file that exists is written in place, because a new one would have another owner, group and ACL, no hard links,
# and none of the output of a job that has the old one open.
#
# Usage: FILE COPY DIGEST new
#        FILE COPY DIGEST whole STAMP               STAMP may be "any"
#        FILE COPY DIGEST start STAMP SIZE DIGEST   Replaces the first SIZE bytes, and keeps what follows. Their length
#                                                   changes only if nothing has been added since STAMP.
# DIGEST is empty for a copy that was checked as it arrived.

trap '' HUP PIPE # It goes on when the connection is gone.
file=$1 copy=$2 digest=$3 part=$4 agreed=$5 old=$6 old_digest=$7
opened=/dev/fd/3

stamp() { stat -L -c %i-%s-%.9Y -- "$1" 2>/dev/null || echo none; }
size() { wc -c <"$1"; } # Unlike stat, opening makes NFS ask its server.
finish() { rm -f -- "$copy"; echo "$1 $(stamp "$file")"; exit; }
keep_copy() { echo failed; exit; }
undo() { truncate -s "$1" $opened && finish no-room; keep_copy; }
bytes() { dd bs=1M iflag=skip_bytes,count_bytes,fullblock oflag=seek_bytes conv=notrunc,fsync status=none "$@"; }

# From $1 bytes to $2, unless it has grown. While a lease is held, whoever opens the file waits, so no line can come
# between the check and the cut. One is refused while a reader has the file open, and by some network disks.
shorten() {
  (($(size $opened) == $1)) || return
  python3 -I -S - "$@" 2>/dev/null <<'END'
import fcntl, os, signal, sys, time
signal.signal(signal.SIGIO, signal.SIG_IGN)
def lease(kind):
    try:
        return fcntl.fcntl(3, fcntl.F_SETLEASE, kind) == 0
    except OSError:
        time.sleep(0.005)
is_held = any(lease(fcntl.F_WRLCK) for attempt in range(20))
if os.fstat(3).st_size != int(sys.argv[1]):
    status = 75
else:
    status = os.ftruncate(3, int(sys.argv[2]))
if is_held:
    lease(fcntl.F_UNLCK)
sys.exit(status)
END
  case $? in
    0) return 0 ;;
    75) return 1 ;;
    *) (($(size $opened) == $1)) && truncate -s "$2" $opened ;; # There is no Python.
  esac
}

[ -z "$digest" ] || [ "$(sha256sum <"$copy")" = "$digest  -" ] || finish damaged

if [ "$part" = new ]; then
  # Neither replaces anything. ln is atomic on NFS too, but not every disk has hard links.
  ln -T -- "$copy" "$file" 2>/dev/null || mv -nT -- "$copy" "$file"
  [ -f "$file" ] && [[ ! -e $copy || $copy -ef $file ]] && finish written
  [[ -e $file || -L $file ]] || finish refused
  [ "$agreed" = any ] || finish exists
  chmod 600 -- "$copy"
fi

[ -f "$file" ] || finish changed
exec 3>>"$file" || finish refused
# Two saves take turns. A disk that has no locks fails with another status.
flock -w 3 -E 75 3 2>/dev/null
[ $? != 75 ] || finish locked

new=$(size "$copy") && present=$(size $opened) && mode=$(stat -L -c %a $opened) || finish refused
if [ "$part" = start ]; then
  [ "$(head -c "$old" $opened | sha256sum)" = "$old_digest  -" ] || finish changed
  ((new == old)) || [ "$agreed" = "$(stamp $opened)" ] || finish changed
else
  [[ $agreed = any || $agreed = "$(stamp $opened)" ]] || finish changed
  old=$present
fi

# What others have added lies between $old and $moved, and has to move with the end of the new text.
if ((new > old)); then
  # Taking the room first leaves the file whole if there is none. As it is appended, so that it lands after a job's
  # last line and before its next, the place where it landed says how much there is to move.
  bytes if="$copy" skip="$old" >&3 || undo "$present"
  read -r _ end </proc/self/fdinfo/3 || undo "$present"
  moved=$((end - (new - old)))
elif ((new < old)); then
  moved=$present
else
  moved=$old
fi
if [ "$part" = start ]; then
  bytes if=$opened skip="$old" count=$((moved - old)) >>"$copy" || { ((new > old)) && undo "$moved"; finish no-room; }
fi

length=$(size "$copy") && bytes if="$copy" of=$opened && cmp -s -n "$length" -- "$copy" $opened || keep_copy

outcome=written
if [[ $part != start ]]; then
  truncate -s "$length" $opened || keep_copy
elif ((new < old)) && ! shorten "$moved" "$length"; then
  # A job is writing to it. Shortening it would drop the line that comes at that moment.
  printf '%*s\n' $((old - new - 1)) '' | bytes of=$opened seek="$length" || keep_copy
  outcome=padded
fi

[ "$(stat -L -c %a $opened)" = "$mode" ] || chmod "$mode" $opened # Writing clears setuid and setgid.
[ "$file" -ef $opened ] || finish changed
finish $outcome
