"""Times one person's single piece of work in each of the portal's queues: alone, and behind another person's burst.

Usage, as root: .venv/bin/python -m benchmarks.turns --help
"""

import argparse
import os
import statistics
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import TYPE_CHECKING

from benchmarks.installation import installed
from benchmarks.timing import wait_for

if TYPE_CHECKING:
    from accounts.models import User
    from benchmarks.queues import Queue

QUEUES = ["jobs", "actions", "interventions", "mail", "webhooks", "notices", "usage", "provisioning"]
GOAL = 2
PATIENCE_SECONDS = 900


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_arguments: object) -> None:
        pass


def finish(queue: "Queue", person: "User", pause: float) -> None:
    waiting = queue.waiting(person)
    wait_for(lambda: not waiting.exists(), PATIENCE_SECONDS, pause)


def time_one(queue: "Queue", person: "User") -> float:
    began = time.perf_counter()
    queue.add(person, 1)
    finish(queue, person, queue.rhythm / 100)
    return time.perf_counter() - began


def measure(queue: "Queue", busy: "User", other: "User", size: int, rounds: int) -> tuple[list[float], list[float]]:
    """A try counts as behind the burst if some of that was waiting as it began. Bursts repeat until enough have."""
    pauses = Random(1).sample([queue.rhythm * (step + 0.5) / rounds for step in range(rounds)], rounds)
    alone, behind = [], []
    queue.prepare(other, 2 * rounds + 1)
    time_one(queue, other)  # Opens the connections.
    for pause in pauses:
        time.sleep(pause)
        alone.append(time_one(queue, other))
    for pause in pauses:
        time.sleep(pause)
        if not queue.waiting(busy).exists():
            queue.prepare(busy, size)
            queue.add(busy, size)
        behind.append(time_one(queue, other))
    finish(queue, busy, 0.5)
    queue.clear()
    return alone, behind


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.turns", description=__doc__.splitlines()[0])
    parser.add_argument("--queue", action="append", choices=QUEUES, help="only this one; may be repeated")
    parser.add_argument("--burst", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=15)
    options, is_fair = parser.parse_args(), True

    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as webhook:
        threading.Thread(target=webhook.serve_forever, daemon=True).start()
        os.environ["PORTAL_WEBHOOK_HOSTS"] = f"http://127.0.0.1:{webhook.server_port}"
        with installed(people=2) as site:
            from accounts.models import User
            from benchmarks import queues

            busy, other = (User.objects.get(username=name) for name in site.people)
            for name in options.queue or QUEUES:
                alone, behind = measure(queues.QUEUES[name](site), busy, other, options.burst, options.rounds)
                ratio = statistics.median(behind) / statistics.median(alone)
                is_fair &= ratio <= GOAL
                print(f"{name}: alone {told(alone)}; behind {options.burst}, {told(behind)}; {ratio:.2f}x", flush=True)
    sys.exit(not is_fair)


def told(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1000:.0f} ms, worst {max(seconds) * 1000:.0f}"


if __name__ == "__main__":
    main()
