# Gives a file the contents of an uploaded copy, and prints an Outcome (see writing.py) and the file's stamp.
# A file that exists is written in place, because a new one would have another owner, group and ACL, and no hard links.
# It is left alone if it may have a writer: see writers.sh, which comes before this. Shortening it would drop the line
# that comes at that moment, and a program that opened it with > goes on at its old position, over the new contents.
#
# Usage: FILE COPY DIGEST new STAMP
#        FILE COPY DIGEST whole STAMP
#        FILE COPY DIGEST start STAMP SIZE DIGEST   Replaces the first SIZE bytes, and keeps what follows.
# STAMP may be "any". Followed by ":unused", it is the person's word that nothing writes to the file with that stamp.
# DIGEST is empty for a copy that was checked as it arrived.

trap '' HUP PIPE # It goes on when the connection is gone.
file=$1 copy=$2 digest=$3 part=$4 agreed=$5 old=$6 old_digest=$7
opened=/dev/fd/$descriptor

size() { wc -c <"$1"; } # Unlike stat, opening makes NFS ask its server.
finish() { rm -f -- "$copy"; echo "$1 $(stamp "$file")"; exit; }
keep_copy() { echo failed; exit; }
bytes() { dd bs=1M iflag=skip_bytes,count_bytes,fullblock oflag=seek_bytes conv=notrunc,fsync status=none "$@"; }

# From $1 bytes to $2, or status 75 if it has grown. While a lease is held, whoever opens the file waits, so no line can
# come between the check and the cut. One is refused while a reader has the file open, and by some network disks.
resize() {
  (($(size $opened) == $1)) || return 75
  python3 -I -S - $descriptor "$@" 2>/dev/null <<'END'
import fcntl, os, signal, sys, time
signal.signal(signal.SIGIO, signal.SIG_IGN)
descriptor, before, after = map(int, sys.argv[1:])
def lease(kind):
    try:
        return fcntl.fcntl(descriptor, fcntl.F_SETLEASE, kind) == 0
    except OSError:
        time.sleep(0.002)
is_held = any(lease(fcntl.F_WRLCK) for attempt in range(5))
try:
    sys.exit(os.ftruncate(descriptor, after) if os.fstat(descriptor).st_size == before else 75)
finally:
    if is_held:
        lease(fcntl.F_UNLCK)
END
  case $? in
    0 | 75) return ;;
    *) (($(size $opened) == $1)) || return 75; truncate -s "$2" $opened ;; # There is no Python.
  esac
}

[ -z "$digest" ] || [ "$(sha256sum <"$copy")" = "$digest  -" ] || finish damaged

if [ "$part" = new ]; then
  made=$(stamp "$copy")
  # Neither replaces anything. ln is atomic on NFS too, but not every disk has hard links.
  ln -T -- "$copy" "$file" 2>/dev/null || mv -nT -- "$copy" "$file"
  [ -f "$file" ] && [[ ! -e $copy || $copy -ef $file ]] && { note_own "$made"; finish written; }
  [[ -e $file || -L $file ]] || finish refused
  [ "$agreed" = any ] || finish exists
  chmod 600 -- "$copy"
fi

[ -f "$file" ] || finish changed
eval "exec $descriptor>>\"\$file\"" || finish refused
# Two saves take turns. A disk that has no locks fails with another status.
flock -w 3 -E 75 $descriptor 2>/dev/null
[ $? != 75 ] || finish locked

new=$(size "$copy") && present=$(size $opened) && mode=$(stat -L -c %a $opened) || finish refused
if [ "$part" = start ]; then
  [ "$(head -c "$old" $opened | sha256sum)" = "$old_digest  -" ] || finish changed
else
  [[ $agreed = any || ${agreed%:unused} = "$(stamp $opened)" ]] || finish changed
  old=$present
fi
total=$((present + new - old))

# An edit that moves nothing disturbs no writer.
sign=$(sign_of_a_writer "$file")
if [[ $part != start ]] || ((new != old)); then
  [ "$sign" != in-use ] || finish in-use
  ((present == old)) || sign=growing
  [[ -z $sign || $agreed = "$(stamp $opened):unused" ]] || finish "$sign"
  sign=
fi

# The file takes its new size before anything else, so that a line which is appended from then on is out of the way.
if ((new != old)); then
  bytes if=$opened skip="$old" count=$((present - old)) >>"$copy" || finish no-room
  resize "$present" $total
  case $? in
    0) ;;
    75) finish growing ;;
    *) finish no-room ;;
  esac
fi
# Writing the new end first leaves the file whole if there is no room.
if ((new > old)) && ! bytes if="$copy" of=$opened skip="$present" seek="$present"; then
  resize $total "$present" && finish no-room
  keep_copy
fi
bytes if="$copy" of=$opened count="$present" && cmp -s -n "$(size "$copy")" -- "$copy" $opened || keep_copy

[ "$(stat -L -c %a $opened)" = "$mode" ] || chmod "$mode" $opened # Writing clears setuid and setgid.
[ "$file" -ef $opened ] || finish changed
made=$(stamp $opened)
[[ -z $sign && $made = *-$total-* ]] && note_own "$made"
finish written
