import os
from argparse import REMAINDER, ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from portal.sandbox import Sandbox, SandboxError
from portal.sandbox.cluster import DAEMONS
from portal.sandbox.layout import Profile


class Command(BaseCommand):
    help = "Drives this data directory's sandbox: a real Slurm cluster on loopback."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        up = actions.add_parser("up", help="start it, making it first if need be")
        up.add_argument(
            "--unprepared", action="store_true", help="make one that knows nothing of the portal; needs root"
        )
        up.add_argument(
            "--profile",
            type=Profile,
            choices=list(Profile),
            help="the kind of a new sandbox (default: plain)",
        )
        actions.add_parser("down", help="cancel its jobs and stop it, keeping its files")
        actions.add_parser("wipe", help="stop it and delete its files")
        actions.add_parser("status", help="show where it is and which daemons run")
        for action in ("start", "stop"):
            actions.add_parser(action, help=f"{action} one daemon").add_argument("daemon", choices=DAEMONS)
        run = actions.add_parser("run", help="run a command as one of its users: run USER -- COMMAND")
        run.add_argument("user")
        run.add_argument("argv", nargs=REMAINDER, metavar="COMMAND")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        sandbox = Sandbox(settings.PORTAL_DATA_DIR)
        try:
            if action == "run":
                if (
                    sandbox.run(sandbox.layout.owner, "id", "--", options["user"]).returncode
                    and sandbox.layout.several_users
                ):
                    raise CommandError(f"The sandbox has no user named {options['user']}.")
                argv = options["argv"][1:] if options["argv"][:1] == ["--"] else options["argv"]
                command = sandbox.command(options["user"], argv or ["bash", "-l"])
                os.execvp(command[0], command)
            elif action in ("start", "stop"):
                getattr(sandbox, action)(options["daemon"])
            elif action == "up":
                if options["unprepared"] and os.geteuid():
                    raise CommandError("An unprepared sandbox needs root.")
                sandbox.up(prepared=not options["unprepared"], profile=options["profile"])
            elif action != "status":
                getattr(sandbox, action)()
            if action in ("down", "wipe"):
                self.stdout.write(
                    "The sandbox is stopped" + (", and its files are deleted." if action == "wipe" else ".")
                )
            elif action in ("up", "status"):
                layout = sandbox.layout
                self.stdout.write(f"Files:   {layout.root}\nSSH:     127.0.0.1:{layout.port('sshd')}")
                self.stdout.write(f"Running: {' '.join(sandbox.running()) or 'nothing'}")
        except SandboxError as error:
            raise CommandError(error) from None
