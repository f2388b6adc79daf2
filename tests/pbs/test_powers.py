from clusters.connections import operator_shell
from clusters.powers.finding import Finder


def test_managers_and_operators_are_found_without_a_helper(pbs):
    found = Finder(pbs.cluster, operator_shell(pbs.cluster)).of_many(["manager", "portal", "user01"])
    assert found == {"manager": "scheduler", "portal": "scheduler"}
