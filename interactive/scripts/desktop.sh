first_of() { type -P "$@" | head -n 1 | grep . || { echo "None of these is installed here: $*" >&2; return 127; }; }
server=$(first_of Xtigervnc Xvnc) && first_of xauth >/dev/null || exit
desktop=$(first_of xfce4-session mate-session startlxqt icewm-session openbox-session) || exit

# X has sockets of its own, which anyone on the node can reach. The cookie keeps them out.
export XAUTHORITY=$SESSION_DIR/xauthority XDG_RUNTIME_DIR=$SESSION_DIR
cookie=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
admit() { touch "$XAUTHORITY" && xauth -q source - <<<"add :$1 . $cookie"; }
admit 0 && mkfifo "$SESSION_DIR/display" || exit
"$server" -displayfd 3 -auth "$XAUTHORITY" -nolisten tcp -geometry 1280x800 -depth 24 -AlwaysShared \
  -rfbport -1 -rfbunixpath "$SOCKET" -rfbunixmode 384 -SecurityTypes None 3>"$SESSION_DIR/display" &
read -r number <"$SESSION_DIR/display" && admit "$number" || exit
export DISPLAY=:$number

unset DBUS_SESSION_BUS_ADDRESS SESSION_MANAGER
command -v xterm >/dev/null && xterm -fa Monospace -fs 11 &
exec $(type -P dbus-run-session) "$desktop"
