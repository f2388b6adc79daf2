import subprocess
import textwrap

import pytest
from django.core.exceptions import ValidationError

from accounts.ssh_keys import read_public_key


def keygen(folder, *options):
    subprocess.run(["ssh-keygen", "-q", "-N", "", "-C", "me@laptop", "-f", folder / "key", *options], check=True)
    return (folder / "key.pub").read_text()


@pytest.fixture(scope="module", params=["ed25519", "ecdsa", "rsa"])
def line(request, tmp_path_factory):
    return keygen(tmp_path_factory.mktemp("key"), "-t", request.param)


@pytest.mark.parametrize(
    "as_pasted",
    [
        lambda line: line,
        lambda line: f"\ufeff  {line.strip()}\r\n\r\n",
        lambda line: f'"{line.strip()}"',
        lambda line: '"' + " ".join(line.split()[:2]) + '"',
        lambda line: line.replace(" ", "\u00a0"),
        lambda line: "\r\n".join(textwrap.wrap(line, 60, break_on_hyphens=False)),
        lambda line: f"$ cat ~/.ssh/key.pub\n{line}",
        lambda line: f'command="rm -rf ~",no-pty {line}',
    ],
)
def test_a_key_as_people_paste_it_gives_the_clean_key(line, as_pasted):
    assert read_public_key(as_pasted(line)) == " ".join(line.split()[:2])


def test_a_damaged_key_or_two_keys_are_named(line):
    with pytest.raises(ValidationError, match="cut short"):
        read_public_key(line[:60])
    with pytest.raises(ValidationError, match="more than one"):
        read_public_key(line + line)


def test_a_weak_key_and_a_private_key_are_named(tmp_path):
    with pytest.raises(ValidationError, match="too weak"):
        read_public_key(keygen(tmp_path, "-t", "rsa", "-b", "1024", "-m", "PEM"))
    with pytest.raises(ValidationError, match="private key"):
        read_public_key((tmp_path / "key").read_text())
