from pathlib import Path

import pytest

from clusters.words.job_states import wait_reason

# Of Slurm 26.05, whose 218 reasons have 216 different codes.
CODES = (Path(__file__).parents[2] / "inputs/slurm-reasons.txt").read_text().split()


def test_every_code_has_words():
    assert (len(CODES), [code for code in CODES if not wait_reason(code)]) == (216, [])


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("AssocMaxWallDurationPerJobLimit", "It exceeds its account's per-job limit on time"),
        ("AssocGrpGRESMinutes", "Its account has too little left of its allocation of GPUs or other devices"),
        ("QOSMaxMemoryPerUser", "Starting it would exceed the QOS's per-user limit on memory"),
        ("QOSMinCpuNotSatisfied", "It is under its QOS's minimum of cores"),
        ("ReqNodeNotAvail, UnavailableNodes:cn01", "Nodes it needs are down or reserved"),
        (
            "Job's QOS not permitted to use this partition (a allows b not c)",
            "Its QOS is not allowed in this partition",
        ),
        ("AssocMaxTeaPerJob", ""),
    ],
)
def test_the_words_say_whose_limit_it_is_and_on_what(reason, words):
    assert wait_reason(reason) == words
