"""A real controller and slurmdbd that run a generated site, and say what becomes of jobs there.

The nodes are cloud nodes that never finish booting. Slurm gives them to jobs in the usual way, and no process starts.
"""

import re
import shlex
import shutil

from portal.sandbox.layout import NODES
from tests.support import eventually

FIRST_UID = 50000
LAST_NODE = "NodeName=last CPUs=1000 RealMemory=1000000 State=CLOUD"
KEPT = re.compile(r"(Slurm|Auth|State|Comm|Mail|Proctrack|Task|Select|Accounting(?!StorageEnforce))\w*=")
SETTINGS = """
PriorityType=priority/basic
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=100000,default_queue_depth=10000,bf_interval=-1
GresTypes=gpu
PrivateData=cloud
ResumeProgram=/bin/true
SuspendProgram=/bin/true
SuspendTime=86400
ResumeTimeout=60000
SlurmdTimeout=0
MinJobAge=2
PartitionName=last Nodes=last
"""


class Bed:
    def __init__(self, lab):
        self.lab, self.sandbox, self.root = lab, lab.sandbox, lab.sandbox.layout.root
        self.release = self.sh("sinfo --version").split()[-1]
        self.version = tuple(int(part) for part in self.release.split(".")[:2])

    def sh(self, program):
        done = self.sandbox.run("root", "bash", "-e", stdin=program, timeout=600)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout

    def install(self, site):
        """As a new cluster in the same slurmdbd, which is quicker than emptying it."""
        self.sandbox.stop("slurmctld", *NODES)
        for path in (self.root / "state").iterdir():
            if path.name != "accounts.seeded":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        self._configure(site)
        self._add_users(site)
        cast = [
            "Parent - 'root'",
            f"User - '{self.sandbox.layout.operator}':DefaultAccount='root':AdminLevel='Operator'",
        ]
        dump = [f"Cluster - '{site.name}'", *cast, *site.lines("associations")]
        (self.root / "site.cfg").write_text("\n".join(dump) + "\n")
        (self.root / "qos.txt").write_text("\n".join([f"add cluster {site.name}", *site.lines("qos")]) + "\n")
        # Most of a command's time is spent waiting for slurmdbd.
        self.sh("xargs -P10 -L1 sacctmgr -iQ <qos.txt")
        self.sh("sacctmgr -iQ load site.cfg")
        self.sandbox.start("slurmctld")
        eventually(lambda: self.sandbox.run("root", "sinfo").returncode == 0)

    def _configure(self, site):
        path = self.root / "etc/slurm.conf"
        kept = [line for line in path.read_text().splitlines() if KEPT.match(line) and line not in SETTINGS]
        # No name is looked up: every node has the address of one of the sandbox's own, which is stopped.
        address = f"NodeAddr=127.0.0.1 Port={self.sandbox.layout.port(NODES[0])}"
        nodes = [f"{line} {address}" for line in (LAST_NODE, *site.lines("nodes"))]
        own = [f"ClusterName={site.name}", *site.settings, SETTINGS, *nodes, *site.lines("partitions")]
        path.write_text("\n".join(kept + own) + "\n")
        gres = [
            f"NodeName={island.own('n')}n[1-4] Name=gpu Type=a100 File={self.root}/dev/gpu[0-{island.gpus - 1}]\n"
            for island in site.islands
            if island.gpus
        ]
        (self.root / "etc/gres.conf").write_text("".join(gres))

    def _add_users(self, site):
        first = FIRST_UID + int(self.sh("wc -l </etc/passwd"))
        self.uids = {name: first + number for number, name in enumerate(site.users)}
        users = "\n".join(f"{name}:x:{uid}:{uid}::/:/bin/sh" for name, uid in self.uids.items())
        groups = "\n".join(f"{name}:x:{uid}:" for name, uid in self.uids.items())
        self.sh(f"echo '{users}' >>/etc/passwd; echo '{groups}' >>/etc/group")

    def submit(self, requests):
        """Each one's job id, or else sbatch's words of refusal."""
        commands = [
            f"setpriv --reuid={uid} --regid={uid} --clear-groups sbatch --parsable -D / 2>&1 <<<{script} || :; echo ==="
            for uid, script in ((self.uids[request.user], shlex.quote(request.script)) for request in requests)
        ]
        replies = self.sh("\n".join(["cd /", *commands])).split("===\n")[:-1]
        return [job[0] if (job := re.search(r"^\d+$", reply, re.MULTILINE)) else reply.strip() for reply in replies]

    def settle(self):
        """The reason of each job of which nothing has started, once the scheduler has been through the queue.

        Jobs are taken in the order of submission, so when one more has started, all before it have had their turn.
        """
        listing = self.sh(
            "last=$(sbatch --parsable -p last -J last -t 1 --mem=1 -o /dev/null --wrap true)\n"
            'for _ in $(seq 600); do [ -n "$(squeue -h -j "$last" -t PD)" ] || break; sleep 0.1; done\n'
            "squeue -ah -t PD,CF,R -o '%F %t %r'; scancel $last"
        )
        rows = [line.split(maxsplit=2) for line in listing.splitlines()]
        started = {job for job, state, _reason in rows if state != "PD"}
        assert max(started, key=int) == max((row[0] for row in rows), key=int), "The last job did not start."
        return started, {job: reason for job, _state, reason in rows if job not in started}

    def cancel(self, ids):
        if ids:
            self.sh(f"scancel {' '.join(ids)}")

    def set_state(self, partitions, state):
        self.sh("\n".join(f"scontrol update PartitionName={name} State={state}" for name in partitions))
