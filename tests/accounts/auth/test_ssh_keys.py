import subprocess
import textwrap

import pytest
from django.core.exceptions import ValidationError

from accounts.auth.ssh_keys import read_public_key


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


@pytest.mark.parametrize("end", ["\n", "\r\n", " "])
def test_puttys_public_format_gives_the_same_key(line, tmp_path, end):
    (tmp_path / "key.pub").write_text(line)
    saved = subprocess.check_output(["ssh-keygen", "-e", "-f", tmp_path / "key.pub"], text=True)
    assert read_public_key(saved.replace("\n", end)) == " ".join(line.split()[:2])


def test_people_add_and_remove_their_own(line, people, as_user, tmp_path):
    client = as_user(people.student)
    (tmp_path / "key.pub").write_text(line)
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", tmp_path / "key.pub"], text=True).split()[1]
    assert fingerprint in client.post("/profile/keys/", {"key": line}, follow=True).text
    assert "already" in client.post("/profile/keys/", {"key": line}).text
    assert (
        "c2VjcmV0" not in client.post("/profile/keys/", {"key": "-----BEGIN OPENSSH PRIVATE KEY-----\nc2VjcmV0"}).text
    )
    client.post(f"/profile/keys/{people.student.ssh_keys.get().pk}/remove/")
    assert not people.student.ssh_keys.exists()
