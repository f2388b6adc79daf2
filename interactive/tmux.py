"""The bash that keeps a terminal in tmux. Each terminal has a server of its own, which reads no configuration."""

import base64
import shlex

from gateway.messages import ELSEWHERE, ENDED, STILL_THERE

HISTORY_LINES = 10_000
# tmux stays out of sight: no status line, and no key of its own. The wheel scrolls back through its history.
OPTIONS = {
    "status": "off",
    "prefix": "None",
    "mouse": "on",
    "escape-time": "10",
    "history-limit": str(HISTORY_LINES),
    "default-terminal": "screen-256color",
    "terminal-overrides": "xterm*:Tc",
    "mode-keys": "emacs",
}
# An older tmux lacks some of these, and does without.
KEYS = (
    "unbind -n MouseDown3Pane",
    "bind -n S-PPage copy-mode -eu",
    "bind -T copy-mode S-PPage send -X page-up",
    "bind -T copy-mode S-NPage send -X page-down",
    "bind -T copy-mode Any send -X cancel",
)
# Without it, the shell takes the bytes of an accented letter for keys.
IN_UTF_8 = """\
if [ "$(locale charmap 2>/dev/null)" != UTF-8 ]; then
  unset LC_ALL; export LC_CTYPE=$(locale -a | grep -Eim1 '^(C|en_US)\\.utf-?8$')
fi
"""
_SETTINGS = " ".join(f"set -gq {name} {shlex.quote(value)} \\;" for name, value in OPTIONS.items())
_BINDINGS = "".join(f'  "$@" {line} 2>/dev/null\n' for line in KEYS)
# Takes the command that reaches the server. Without $TMUX, people can start a tmux of their own inside.
START_FUNCTION = f"""\
start_tmux() {{
  "$@" -u -f /dev/null start-server \\; {_SETTINGS} \\
    new-session -d env -u TMUX -u TMUX_PANE COLORTERM=truecolor bash -c "$program" </dev/null || return
{_BINDINGS}  return 0
}}
"""

# A terminal starts in a login shell, and is found again from one that is not. So neither may come from a profile.
_PLACE = "read -r host </proc/sys/kernel/hostname; export TMUX_TMPDIR=/tmp\n"
NO_FOLDER = 3
START = f"""
server=$1 program=$3
cd && cd -- "$2" || exit {NO_FOLDER}
{_PLACE}{IN_UTF_8}{START_FUNCTION}
if tmux=$(type -P tmux); then
  "$tmux" -L "$server" has-session 2>/dev/null || start_tmux "$tmux" -L "$server" || exit
fi
printf '%s\\n' "$host" "$tmux"
"""
# These three take the host, tmux's path and the server's name. A tmux from a module may need that module's libraries.
_THERE = f"""{_PLACE}[ "$host" = "$1" ] || exit {ELSEWHERE}
"$2" -V &>/dev/null || export LD_LIBRARY_PATH=$(bash -lc 'echo; echo "$LD_LIBRARY_PATH"' </dev/null | tail -n 1)
"""
ATTACH = f"""{_THERE}"$2" -L "$3" has-session 2>/dev/null || exit {ENDED}
"$2" -u -L "$3" attach-session
"$2" -L "$3" has-session 2>/dev/null && exit {STILL_THERE}
exit {ENDED}
"""
LAST_OUTPUT = f"""{_THERE}"$2" -L "$3" display-message -p '#{{window_activity}}'"""
STOP = f"""{_THERE}"$2" -L "$3" kill-server 2>/dev/null
rm -f "$TMUX_TMPDIR/tmux-$UID/$3"
"""
PLAIN = f"""{IN_UTF_8}cd && cd -- "$1"; (eval "$2"); exit {ENDED}"""

# In a job. The relay has set SOCKET, and the script SESSION_SHELL.
IN_JOB = f"""\
command -v tmux >/dev/null || exec sleep infinity
program=$SESSION_SHELL
{IN_UTF_8}{START_FUNCTION}start_tmux tmux -S "$SOCKET" || exit
tmux -S "$SOCKET" wait-for end 2>/dev/null
exit 0
"""
ATTACH_IN_JOB = f"""\
if ! command -v tmux >/dev/null; then
  echo "This node has no tmux, so this shell ends when the page is closed or reloaded."
  {IN_UTF_8}eval "$SESSION_SHELL"
fi
for _ in {{1..50}}; do tmux -S "$SOCKET" has-session 2>/dev/null && break; sleep 0.1; done
exec tmux -u -S "$SOCKET" attach-session
"""


def for_any_shell(program: str, *arguments: str) -> str:
    """sshd hands a command to the person's own shell, which may be csh or fish. This line means the same in each."""
    text = f"set -- {shlex.join(arguments)}\n{program}"
    return f"""bash -c 'eval "$(echo {base64.b64encode(text.encode()).decode()} | base64 -d)"'"""
