import json
import os
from argparse import ArgumentParser
from contextlib import ExitStack
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection
from django.utils import timezone

from accounts.models import Restore
from allocations.models import Ledger
from portal.data_dir import write_private
from portal.demo import apps, mailbox, population, sample_files, sharing, workload, year
from portal.demo.pbs_sample import describe_pbs_sample
from portal.demo.site import connect_sandbox
from portal.process.supervisor import Supervisor, address, foreground, ignore_stop_signals
from portal.sandbox import Sandbox, SandboxError
from portal.sandbox.layout import Profile

STOPPED = "Stopped. The sandbox's jobs are cancelled. Your data is kept for the next start."
RESTORED = "This portal was restored, and waits for its review. See `cluster-portal review_restore`."
SHARED_MODE = """\
Without root the sandbox has one Unix user, so the portal runs in shared mode:
people are not isolated from each other, and project access is not enforced.
"""


class Command(BaseCommand):
    help = "Runs the portal on loopback, with a sandbox cluster and sample people, until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="a loopback address (default: 127.0.0.1)")
        parser.add_argument("--port", type=int, default=8000, help="the port to listen on (default: 8000)")
        parser.add_argument(
            "--profile",
            type=Profile,
            choices=list(Profile),
            help="the kind of a new sandbox (default: plain)",
        )

    def handle(self, *args: Any, host: str, port: int, profile: Profile | None, **options: Any) -> None:
        host = _loopback(host)
        try:
            with foreground(host, port) as supervisor, ExitStack() as cleanup:
                self._run(supervisor, f"http://{address(host, port)}", profile, cleanup)
        except SandboxError as error:
            raise CommandError(error) from None
        self._say(STOPPED)

    def _run(self, supervisor: Supervisor, url: str, profile: Profile | None, cleanup: ExitStack) -> None:
        data_dir, began = settings.PORTAL_DATA_DIR, timezone.now()
        (data_dir / "demo.json").unlink(missing_ok=True)
        call_command("migrate", verbosity=0)
        population.require_demo_data()

        self._say("Starting the sandbox cluster ...")
        sandbox = Sandbox(data_dir)
        is_new = not sandbox.exists
        cleanup.callback(sandbox.down)
        cleanup.callback(ignore_stop_signals)
        sandbox.up(profile=profile)
        if is_new and not Ledger.objects.exists():  # After `sandbox wipe`, the portal has the first year still.
            year.record_sample_year(sandbox)

        self._say("Starting the portal ...")
        smtp_port, mail_server = mailbox.mail_server()
        os.environ.update(PORTAL_DEMO="1", PORTAL_URL=url, EMAIL_URL=f"smtp://127.0.0.1:{smtp_port}")
        # The sandbox needs root to have several users, so Celery's advice against it cannot be taken.
        os.environ.setdefault("PYTHONWARNINGS", "ignore:You're running the worker with superuser privileges")
        # This process read its settings before the address was known, and writes the first mails.
        settings.PORTAL_DEMO, settings.PORTAL_URL = True, url
        cleanup.enter_context(supervisor.running(mail=mail_server, apps=apps.fetcher()))

        cluster = connect_sandbox(sandbox, is_new=is_new)
        if is_new:
            year.note_sample_capacity(cluster)
        describe_pbs_sample()
        people = population.populate()
        # A restored portal sets up no account and sends no job until it is reviewed, and the review needs it running.
        if Restore.waiting() or cluster.awaits_review:
            self._say(RESTORED)
        else:
            supervisor.wait_until("the sample people's accounts", population.is_ready)
            year.backdate_sample_logins(cluster)
            sample_files.put_in_home(sandbox, "researcher")
            sharing.share_samples(sandbox, cluster)
            workload.start_jobs(sandbox, cluster)
            supervisor.wait_until("the first poll", lambda: workload.is_visible(cluster, since=began))
        connection.close()

        write_private(
            data_dir / "demo.json", json.dumps({"url": url, "cluster": cluster.slug, "people": people}, indent=2)
        )
        self._welcome(url, people, shared=cluster.is_shared)
        supervisor.keeper.keep()

    def _welcome(self, url: str, people: dict[str, dict[str, str]], *, shared: bool) -> None:
        self._say(f"\nCluster Portal is ready at {url}\n")
        self._say(f"  {'Sign in as':<13}{'Password':<17}To")
        for name, person in people.items():
            self._say(f"  {name:<13}{person['password']:<17}{population.THINGS_TO_TRY[name]}")
        self._say(f"\nMail goes nowhere but {url}/demo/mail/ (sign in first).")
        self._say("Sandbox is a real Slurm cluster. Sample PBS is only a description, to compose and download for.")
        self._say(f"API tokens are in {settings.PORTAL_DATA_DIR / 'demo.json'}.")
        self._say(f"{SHARED_MODE if shared else ''}Press Ctrl-C to stop.")

    def _say(self, text: str) -> None:
        self.stdout.write(text + "\n")
        self.stdout.flush()


def _loopback(host: str) -> str:
    if host == "localhost":
        return "127.0.0.1"
    try:
        if ip_address(host).is_loopback:
            return host
    except ValueError:
        pass
    raise CommandError(
        f"The demo listens only on loopback, and {host} is not: anyone who signs in to it can run commands on this "
        "machine and read everyone's mail. From another computer, reach it with ssh -L."
    )
