"""How the portal's other processes ask the gateway on their machine."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

ANSWER_SECONDS = 5


class GatewayDown(Exception):
    pass


def ask(control_socket: Path, path: str, **fields: Any) -> dict[str, Any]:
    try:
        with closing(HTTPConnection("gateway")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(ANSWER_SECONDS)
            connection.sock.connect(str(control_socket))
            connection.request("POST", path, json.dumps(fields))
            return dict(json.load(connection.getresponse()))
    except (OSError, HTTPException, ValueError) as error:
        raise GatewayDown(f"The gateway does not answer: {error}") from error
