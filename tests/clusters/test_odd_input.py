"""What the fuzzer found in scripts, replies and host keys."""

import base64

import pytest

from clusters.schedulers import DIALECTS
from clusters.schedulers.scripts import Flavour
from clusters.shell import Command, ReplyLost
from clusters.ssh.framing import Frame
from clusters.ssh.keys import read_host_key


def test_a_lone_hyphen_after_a_value_is_part_of_it():
    [problem] = DIALECTS["pbs"].read("#PBS -A a - b -q x\n", Flavour()).problems
    assert (problem.code, problem.fix()) == ("unquoted_space", '#PBS -A "a - b" -q x\n')


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_fix_that_would_change_nothing_is_not_offered(dialect):
    [problem] = dialect.read(f"#!/bin/bash\n{dialect.marker} \u2013\n", Flavour()).problems
    assert (problem.code, problem.fix) == ("pasted_character", None)


def test_a_misspelt_variable_ends_where_the_shell_ends_it():
    [problem] = DIALECTS["slurm"].read("#!/bin/bash\necho $SLURM_JOB_DI番\n", Flavour()).problems
    assert problem.fix() == "#!/bin/bash\necho $SLURM_JOB_ID番\n"


def test_a_new_directive_does_not_become_the_value_that_the_last_one_lacks():
    patched = DIALECTS["slurm"].set_field("#!/bin/bash\n#SBATCH --time\n", 0, "array", "0-1", Flavour())
    assert patched == "#!/bin/bash\n#SBATCH --array=0-1\n#SBATCH --time\n"


def test_a_status_that_no_command_has_is_a_lost_reply():
    frame = Frame(Command(["true"]))
    with pytest.raises(ReplyLost):
        frame.result(f"{frame.mark}{frame.mark} {'1' * 5000} {frame.mark}".encode(), b"")


COMPRESSED_POINT = b"".join(
    len(part).to_bytes(4) + part for part in (b"ecdsa-sha2-nistp256", b"nistp256", b"\x02" + bytes(32))
)


@pytest.mark.parametrize(
    "key", ["ecdsa-sha2-nistp255 AAAA", f"ecdsa-sha2-nistp256 {base64.b64encode(COMPRESSED_POINT).decode()}"]
)
def test_a_host_key_of_an_unknown_kind_is_refused_in_words(key):
    with pytest.raises(ValueError, match="expected a whole public key"):
        read_host_key(key)
