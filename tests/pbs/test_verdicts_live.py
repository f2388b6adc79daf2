"""Generated sites and requests: the composer's verdict against what the server then does.

PORTAL_TEST_SITES is the range of seeds, such as 0-39. Each site gets ten requests.
"""

import os
import random

import pytest

from tests.pbs.conftest import live_only
from tests.pbs.sites import NO_JOBS, script_for, site, verdict_of  # noqa: F401

pytestmark = live_only

FIRST, LAST = map(int, os.environ.get("PORTAL_TEST_SITES", "0-3").split("-"))
QUEUES = ("g_a", "g_b", "g_c")
AMOUNTS = {"ncpus": [1, 2, 4, 8, 16, 24], "ngpus": [0, 1, 2, 4, 6], "mem": ["1gb", "8gb", "100gb", "200gb"]}
TIMES = ["00:20:00", "02:00:00", "10:00:00"]

# A job that the scheduler passes over gets a comment, but not always a new one. So a marker is sent after it, to a
# queue that is looked at last and can run nothing. Once that has its comment, the scheduler has seen the job.
SETTLE = """
settle() {
  marker=$(qsub -f -q g_marker -l select=1:ncpus=1:host=nowhere -- /bin/true) || exit
  until qstat -f "$marker" | grep -q 'comment = '; do sleep 0.1; done
  qdel "$marker"
}
state() { settle; qstat -f "$1" 2>/dev/null | sed -n 's/^ *job_state = //p'; }
"""


def generate_site(dice):
    lines = ["create queue g_route queue_type=Route"]

    def maybe(chance, line):
        if dice.random() < chance:
            lines.append(line)

    def amount(*names):
        name = dice.choice(names or list(AMOUNTS))
        return name, dice.choice(AMOUNTS[name][1:])

    for queue in QUEUES:
        lines.append(f"create queue {queue} queue_type=Execution,enabled=True,started=True")
        own = f"set queue {queue}"
        maybe(0.4, f"{own} resources_max.walltime = {dice.choice(TIMES[1:])}")
        maybe(0.1, f"{own} resources_min.walltime = 01:00:00")
        maybe(0.3, "{} resources_max.{} = {}".format(own, *amount()))
        maybe(0.2, f"{own} resources_min.ngpus = 1")
        maybe(0.15, "{} resources_default.{} = {}".format(own, *amount()))
        maybe(0.15, "{} default_chunk.{} = {}".format(own, *amount()))
        maybe(0.1, f"{own} resources_default.place = {dice.choice(['scatter', 'excl', 'pack'])}")
        maybe(0.4, f"{own} default_chunk.Qlist = {dice.choice(['short', 'middle', 'pair'])}")
        for kind, chance in [("max_run_res", 0.4), ("max_run_res", 0.2), ("max_queued_res", 0.25)]:
            who = [
                "u:PBS_GENERIC",
                "u:user02",
                "u:user01",
                "g:PBS_GENERIC",
                "g:user02",
                "p:PBS_GENERIC",
                "p:x",
                "o:PBS_ALL",
            ]
            name, most = amount()
            maybe(chance, f'{own} {kind}.{name} += "[{dice.choice(who)}={most}]"')
        maybe(0.1, f'{own} max_run = "[{dice.choice(["u:PBS_GENERIC", "o:PBS_ALL"])}=1]"')
        maybe(0.08, f'{own} max_queued = "[u:PBS_GENERIC=1]"')
        maybe(0.1, "{} resources_available.{} = {}".format(own, *amount("ncpus", "mem")))
        if dice.random() < 0.2:
            listed = ["user02@vm", "user02@other", "+,-user02@vm", "+,-user02@other", "user02@*m", "user01"]
            lines += [f"{own} acl_user_enable = True", f'{own} acl_users = "{dice.choice(listed)}"']
        if dice.random() < 0.1:
            listed = ["user02", "user01", "+,-user02"]
            lines += [f"{own} acl_group_enable = True", f'{own} acl_groups = "{dice.choice(listed)}"']
    lines.append(f'set queue g_route route_destinations = "{",".join(QUEUES)}"')
    lines.append("set queue g_route enabled = True, started = True")
    maybe(0.15, f"set server resources_max.walltime = {TIMES[1]}")
    maybe(0.15, 'set server max_run_res.{} = "[u:PBS_GENERIC={}]"'.format(*amount()))
    maybe(0.15, "set node a6500g10[0] resources_available.ngpus = @a6500g10[1]")
    return [*lines, "create queue g_marker queue_type=Execution,enabled=True,started=True,priority=-1000"]


def generate_request(dice):
    def chunk():
        return [f"{name}={dice.choice(values)}" for name, values in AMOUNTS.items() if dice.random() < 0.55] or [
            "ncpus=1"
        ]

    if dice.random() < 0.15:
        resources = chunk()
    else:
        kinds = [f"{dice.choice([1, 1, 1, 2, 2, 3])}:{':'.join(chunk())}" for _ in range(dice.choice([1] * 9 + [2]))]
        resources = [f"select={'+'.join(kinds)}"]
        if dice.random() < 0.35:
            resources.append(
                f"place={dice.choice(['scatter', 'vscatter', 'pack', 'excl', 'exclhost', 'scatter:excl'])}"
            )
    if dice.random() < 0.75:
        resources.append(f"walltime={dice.choice(TIMES)}")
    project = " -P x" if dice.random() < 0.2 else ""
    return f"-q {dice.choice(['g_route', 'g_route', *QUEUES])} -l {','.join(resources)}{project}"


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_the_composers_verdict_is_the_servers(pbs, member, site, seed):  # noqa: F811
    dice, other = random.Random(seed), pbs.admit("user01")
    settings = generate_site(dice)
    site.qmgr(*settings)
    requests = [generate_request(dice) for _ in range(10)]

    def submit(login, options):
        return pbs.typed_by(login, 'printf %s "$1" | qsub -f', script_for(options)).text.strip()

    def state_of(job_id):
        return pbs.as_admin(f"{SETTLE} state '{job_id}'") if job_id else ""

    # What is in the way for now: other jobs, a reservation to come, and a queue that is stopped.
    if dice.random() < 0.3:
        site.reserve(other, 3600, dice.choice(["select=1:ncpus=20:ngpus=4", "select=2:ncpus=4,place=vscatter:excl"]))
    for _ in range(6):
        job_id = submit(dice.choice([member, other]), generate_request(dice))
        if job_id and state_of(job_id) not in ("R", ""):
            pbs.as_admin(f"qdel {job_id}")
    stopped = dice.choice([None] * 8 + [*QUEUES, "g_route"])
    if stopped:
        pbs.as_admin(f"qmgr -c 'set queue {stopped} started = False'")

    assert pbs.run("catalog") == ""
    context, seen, waiting = site.look(member), {}, {}
    for options in requests:
        job_id = submit(member, options)
        seen[options] = {"": "refused", "R": "runs"}.get(state_of(job_id), "waits")
        if seen[options] == "waits":
            waiting[options] = pbs.as_admin(f"qstat -f {job_id} | sed -n 's/^ *queue = //p'")
        if seen[options] != "refused":
            pbs.as_admin(f"qdel -W force {job_id}")
    said = {options: verdict_of(context, options) for options in requests}

    # A job only waits if it runs once nothing is in its way, in the queue where it waited.
    pbs.as_admin(f"{NO_JOBS}\nqmgr -c 'set queue {stopped or 'g_route'} started = True'")
    for options, queue in waiting.items():
        job_id = submit(member, f"{options} -q {queue}")
        state = state_of(job_id)
        seen[options] = {"": "refused", "R": "waits"}.get(state, "never starts")
        if state:
            pbs.as_admin(f"qdel -W force {job_id}")

    wrong = [
        f"{options}: {said[options]}, but PBS: {seen[options]}" for options in seen if said[options] != seen[options]
    ]
    jobs = context.cluster.queue.values_list("owner", "partition", "request", "node_list")
    reservations = [queue.reservation for queue in context.routes.partitions.values() if queue.reservation]
    assert not wrong, "\n".join(map(str, [*wrong, *settings, f"stopped: {stopped}", *jobs, *reservations]))
