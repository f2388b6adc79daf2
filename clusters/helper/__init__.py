"""Programs that a site installs on its cluster. The portal runs them over SSH and never imports them."""

from pathlib import Path

LOCAL_ACCOUNTS = Path(__file__).with_name("local_accounts.py")
