"""The program that receives an upload's pieces, run here."""

import fcntl
import hashlib
import json
import os
import subprocess

import pytest

from clusters.ssh.programs import LAUNCH
from files.transfers.programs import program


@pytest.fixture
def send(tmp_path):
    def send(offset, data, changed=("", "")):
        """Gives its messages. `changed` is a replacement in its source."""
        digests = {"sha256": hashlib.sha256(data).hexdigest(), "file_sha256": "", "pieces_sha256": ""}
        piece = {"size": 3, "offset": offset, "length": len(data), "digests": digests}
        source = program("receiving.piece", path=str(tmp_path / "it"), name="id", agreed="any", script="", **piece)
        sent, variables = (
            f"{source.replace(*changed)}\n".encode() + data,
            {"PATH": os.environ["PATH"], "HOME": tmp_path},
        )
        said = subprocess.run(["bash", "-c", LAUNCH], input=sent, env=variables, capture_output=True, check=True).stdout
        return [json.loads(line) for line in said.splitlines()]

    return send


def test_only_the_last_piece_names_a_whole_copy(send, tmp_path):
    (tmp_path / "it").write_text("old")
    assert send(0, b"a")[0] == {"ready": ""}
    assert "/.upload-id/new-" in send(1, b"bc")[0]["ready"]


def test_pieces_are_found_on_a_disk_that_gives_every_file_one_owner(send, tmp_path):
    as_another = ("os.geteuid()", "os.geteuid() + 1")
    outcomes = [send(offset, data, as_another)[-1]["outcome"] for offset, data in [(0, b"a"), (1, b"bc")]]
    assert (outcomes, (tmp_path / "it").read_text()) == (["received", "written"], "abc")
    assert not (tmp_path / ".upload-id").exists()


def test_a_piece_is_to_be_sent_again_while_another_machine_still_has_an_earlier_one(send, tmp_path):
    send(0, b"a")
    with (tmp_path / ".upload-id/pieces").open() as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        assert send(1, b"b", ("LOCK_SECONDS = 10", "LOCK_SECONDS = 0"))[-1]["outcome"] == "busy"
