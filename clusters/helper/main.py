"""Standard input is a JSON list of requests, and standard output a list of answers in the same order."""

import fcntl
import json
import subprocess
import sys
from pathlib import Path

from .actions import Actions
from .system import Json, Refused, require_roots_own

CONFIG = Path("/etc/cluster-portal/helper.json")
LOCK = Path("/run/cluster-portal-helper.lock")
MAX_INPUT_BYTES = 16 * 1024 * 1024


def answer(actions: Actions, request: Json) -> Json:
    try:
        action = {
            "create": actions.create,
            "link": actions.link,
            "inspect": actions.inspect,
            "measure_home": actions.departures.measure,
            "schedule_home": actions.departures.schedule,
            "copy_home": actions.departures.copy,
            "cancel_home": actions.departures.cancel,
            "make_folder": actions.folders.make,
            "read_folder": actions.folders.read,
        }[request["action"]]
        return {"status": "ok", **action(request)}
    except Refused as refusal:
        return {"status": refusal.status, "message": str(refusal)}
    except (LookupError, TypeError, ValueError) as error:
        return {"status": "refused", "message": f"malformed request or configuration: {error}"}
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"status": "failed", "message": str(error)}


def only_reads(request: object) -> bool:
    if not isinstance(request, dict):
        return False
    action = request.get("action")
    return action in ("inspect", "measure_home", "read_folder") or (action == "link" and "check" in request)


def read_config() -> Json:
    require_roots_own(CONFIG, CONFIG.parent)
    config: Json = json.loads(CONFIG.read_bytes())
    return config


def main() -> None:
    try:
        actions = Actions(read_config())
        requests = json.loads(sys.stdin.buffer.read(MAX_INPUT_BYTES))
        if len(sys.argv) > 1 or not isinstance(requests, list):
            raise ValueError("expected no arguments, and a JSON list on standard input")
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"provisioning helper: {error}")
    LOCK.touch(0o600)
    with LOCK.open() as lock:  # Two at once could choose the same uid.
        if not all(map(only_reads, requests)):  # Someone's job may be waiting for a check.
            fcntl.flock(lock, fcntl.LOCK_EX)
        print(json.dumps([answer(actions, request) for request in requests]))
