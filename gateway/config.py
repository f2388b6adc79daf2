"""The gateway's settings."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Config:
    key: str = field(repr=False)
    """Proves to the web process that a question is the gateway's own."""
    folder: Path
    """A private one, for the two Unix sockets."""
    portal_url: str
    apps_url: str
    """With * for the session, or empty."""
    sign_in_cookie: str

    @property
    def web_socket(self) -> Path:
        return self.folder / "web.sock"

    @property
    def control_socket(self) -> Path:
        return self.folder / "gateway.sock"

    def session_at(self, host: str) -> str | None:
        """The id of the session whose origin has this Host header. A proxy may have changed the port."""
        suffix = (urlsplit(self.apps_url).hostname or "").removeprefix("*")
        found = re.fullmatch(rf"([0-9a-f]{{32}}){re.escape(suffix)}(:\d+)?", host.lower())
        return found[1] if found and suffix else None
