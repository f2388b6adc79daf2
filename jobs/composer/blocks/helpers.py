"""Bash functions that several blocks share. Each is in a script for just as long as something calls it."""

from clusters.schedulers.scripts import JobShell
from jobs.composer.blocks import staging

GUARD = "guard"

# Without the TERM trap, a job that is killed would end with the status of its last finished command.
# A background process that is killed just as it starts still has these traps, hence the test of BASHPID.
AT_EXIT = """\
# at_exit COMMAND runs it when the job ends, the latest first, and keeps the exit status.
at_exit() { exit_steps=("$1" "${exit_steps[@]}"); }
catch_exit() { exit_steps=(:) exit_owner=$BASHPID; trap finish_job EXIT; trap 'exit 143' TERM; }
finish_job() {
  exit_status=$?; set +eu; trap '' HUP PIPE TERM USR1 USR2
  [ "$BASHPID" != "$exit_owner" ] || for step in "${exit_steps[@]}"; do eval "$step"; done
  exit "$exit_status"
}
job_script=$(readlink -f "$0"); catch_exit
"""

ON_EVERY_NODE = """\
on_every_node() {
  local group status=0
  for group in $(node_groups); do on_nodes "$group" "$@" </dev/null || status=$?; done
  return "$status"
}
"""

# Once a job is cancelled or out of time, nothing more can be started on its nodes. So whatever must clean up on them
# waits there from the start.
KEEP_ON_NODES = """\
# keep_on_nodes FUNCTION... starts it on every node. It prints "ready", reads the job's exit status, and prints "done".
keep_on_nodes() {
  local group pipes to from node answer
  for group in $(node_groups); do
    pipes=$(mktemp -d) && mkfifo "$pipes/to" "$pipes/from" || exit
    { trap '' HUP TERM USR1 USR2; on_nodes "$group" "$@"; } <"$pipes/to" >"$pipes/from" & disown
    exec {to}>"$pipes/to" {from}<"$pipes/from"; rm -r "$pipes"
    at_exit "echo \\$exit_status 2>/dev/null >&$to
      [ \\$(grep -cx done <&$from) = ${group#*:} ] || ((exit_status)) || exit_status=1"
    for ((node = 0; node < ${group#*:}; node++)); do read -ru "$from" answer && [ "$answer" = ready ] || exit 1; done
  done
}
"""

APPLY_UNTIL_EXIT = """\
# apply_until_exit DO UNDO runs DO on every node now, and UNDO there when the job ends, however it ends.
apply_until_exit() { keep_on_nodes hold_change "$@"; }
hold_change() {
  trap "trap '' TERM; [ \\$BASHPID != $BASHPID ] || { $2 >&2; echo done; }" EXIT; trap exit TERM; trap '' USR1 USR2
  "$1" </dev/null >&2 && echo ready || echo failed; read -r
}
"""

# A signal for the script alone, such as --signal=B:USR1, must be passed on. One that went to every process must not
# arrive twice, and the death of an idle process, the witness, tells which it was.
# Bash can lose a child that ends just as a signal interrupts `wait`, and then waits for ever. So a shell that ignores
# signals does the waiting, and reports the commands' process id and exit status through a pipe.
GUARD_COMMANDS = """\
# The rest of the script runs in a shell of its own, so that its traps, or an exec, cannot skip the clean-up.
passed_on=(HUP INT QUIT ALRM TERM USR1 USR2 URG XCPU); exec {job_output}>&1
new_witness() { (cd /; exec sleep infinity) & witness=$!; disown; }
pass_on() { sleep 0.1; if kill -0 "$witness"; then kill -"$1" "$commands"; else new_witness; fi; } 2>/dev/null
own_shell() { trap - "${passed_on[@]}"; exec >&"$job_output" {job_output}>&-; catch_exit || exit; }
report_exit() { set +e; echo $!; wait $! 2>/dev/null; echo $?; }
follow_commands() {
  set +e; read -r commands; new_witness; at_exit 'kill -KILL "$witness" 2>/dev/null'
  for signal in "${passed_on[@]}"; do trap "pass_on $signal" "$signal"; done
  until read -r status || (($? <= 128)); do :; done; exit "${status:-1}"
}
rest_of_script() { echo; sed "1,$1d" "$job_script" || echo exit 1; }
last_line=$((LINENO + 1))
follow_commands < <(trap '' "${passed_on[@]}"; { own_shell; eval "$(rest_of_script $last_line)"; } <&0 & report_exit)
"""


def helpers(shell: JobShell) -> dict[str, tuple[str, str]]:
    """By block name: a pattern for its use, and its text. One may call those before it."""
    return {
        "at-exit": (r"\bat_exit\b", AT_EXIT),
        "every-node": (r"\bon_(every_node|nodes)\b", shell.node_groups + ON_EVERY_NODE),
        "keep-on-nodes": (r"\bkeep_on_nodes\b", KEEP_ON_NODES),
        "apply-until-exit": (r"\bapply_until_exit\b", APPLY_UNTIL_EXIT),
        staging.FUNCTIONS: (r"(?m)^work_in_scratch \|\|", staging.functions(shell)),
        GUARD: (r"(?m)^(apply_until_exit |work_in_scratch \|\||at_exit .*\$exit_status)", GUARD_COMMANDS),
    }
