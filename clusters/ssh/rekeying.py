"""SSH renews its keys while a connection is in use, and paramiko asks for that after every 512 MiB."""

import threading
from typing import Any

import paramiko


class Transport(paramiko.Transport):
    """Keeps its own replies until the new keys are in use.

    paramiko's thread would wait to send one, such as to the end of a channel, though only that thread can finish the
    exchange. After half a minute the connection would be lost, with all its other channels.
    """

    def __init__(self, sock: Any) -> None:
        super().__init__(sock)
        self._replies: list[paramiko.Message] = []

    def _send_user_message(self, data: paramiko.Message) -> None:
        if threading.current_thread() is self and not self.clear_to_send.is_set():
            self._replies.append(data)
        else:
            super()._send_user_message(data)  # type: ignore[misc]

    def _parse_newkeys(self, message: paramiko.Message) -> None:
        super()._parse_newkeys(message)  # type: ignore[misc]
        while self._replies and self.clear_to_send.is_set():
            self._send_user_message(self._replies.pop(0))
