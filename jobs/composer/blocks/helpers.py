"""Bash functions that several blocks share. Each is in a script for just as long as something calls it."""

from clusters.schedulers.scripts import JobShell

# Without the TERM trap, a job that is killed would end with the status of its last finished command.
# A background process that is killed just as it starts still has these traps, hence the tests of BASHPID.
AT_EXIT = """\
# at_exit COMMAND runs it when the job ends, the latest first, and keeps the exit status.
exit_steps=()
at_exit() { exit_steps=("$1" "${exit_steps[@]}"); }
finish_job() {
  exit_status=$?; set +eu; trap '' TERM PIPE
  [ "$BASHPID" = $$ ] || exit
  for step in "${exit_steps[@]}"; do eval "$step"; done
  exit "$exit_status"
}
trap finish_job EXIT
trap 'exit 143' TERM
"""

ON_EVERY_NODE = """\
on_every_node() {
  local group status=0
  for group in $(node_groups); do on_nodes "$group" "$@" </dev/null || status=$?; done
  return "$status"
}
"""

# Once a job is cancelled or out of time, nothing more can be started on its nodes. So each node keeps a
# shell waiting from the start, which restores when it is sent a line, or is told to terminate.
APPLY_UNTIL_EXIT = """\
# apply_until_exit DO UNDO runs DO on every node now, and UNDO there when the job ends, however it ends.
hold_change() {
  trap "trap '' TERM; [ \\$BASHPID != $BASHPID ] || $2 >&2" EXIT; trap exit TERM
  "$1" </dev/null >&2; echo $?; read -r
}
apply_until_exit() {
  local group pipes to from node status
  for group in $(node_groups); do
    pipes=$(mktemp -d) && mkfifo "$pipes/to" "$pipes/from" || exit
    on_nodes "$group" hold_change "$@" <"$pipes/to" >"$pipes/from" & disown
    exec {to}>"$pipes/to" {from}<"$pipes/from"; rm -r "$pipes"
    at_exit "echo >&$to 2>/dev/null; cat <&$from"
    for ((node = 0; node < ${group#*:}; node++)); do read -r -u "$from" status && [ "$status" = 0 ] || exit 1; done
  done
}
"""


def helpers(shell: JobShell) -> dict[str, tuple[str, str]]:
    """By block name: a pattern for its use, and its text. One may call those before it."""
    return {
        "at-exit": (r"\bat_exit\b", AT_EXIT),
        "every-node": (r"\bon_(every_node|nodes)\b", shell.node_groups + ON_EVERY_NODE),
        "apply-until-exit": (r"\bapply_until_exit\b", APPLY_UNTIL_EXIT),
    }
