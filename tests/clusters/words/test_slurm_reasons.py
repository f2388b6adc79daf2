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
        ("AssocMaxWallDurationPerJobLimit", "It is over its account's limit on time for one job"),
        ("AssocGrpGRESMinutes", "Its account's budget for GPUs or other devices is spent, or does not cover it"),
        ("QOSMaxMemoryPerUser", "With it, its owner would be over the QOS's limit on memory for one person"),
        ("QOSMinCpuNotSatisfied", "It is under its QOS's minimum of cores"),
        ("ReqNodeNotAvail, UnavailableNodes:cn01", "Nodes it needs are down or reserved"),
        (
            "Job's QOS not permitted to use this partition (a allows b not c)",
            "The partition does not take jobs of its QOS",
        ),
        ("AssocMaxTeaPerJob", ""),
    ],
)
def test_the_words_say_whose_limit_it_is_and_on_what(reason, words):
    assert wait_reason(reason) == words
