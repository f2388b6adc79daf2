"""The demo's SMTP server, a process without Django. Usage: python -m portal.demo.mail_server PORT MAILDIR"""

import signal
import sys
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox

if __name__ == "__main__":
    port, maildir = int(sys.argv[1]), Path(sys.argv[2])
    # aiosmtpd's own command looks this host's name up for each connection, which can take seconds.
    Controller(Mailbox(maildir), hostname="127.0.0.1", port=port, server_hostname="localhost").start()
    signal.pause()
