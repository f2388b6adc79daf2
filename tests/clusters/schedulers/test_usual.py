"""What a new member of an account gets. tests/history/test_project_accounts.py has Slurm's side of it."""

import pytest

from clusters.schedulers.slurm.usual import usual_rows

ACCOUNT = {"QOS": "normal,short", "DefaultQOS": "normal", "MaxWall": "1-00:00:00", "MaxTRES": "cpu=64", "GrpJobs": "9"}


def anywhere(*settings):
    return [{"": own} for own in settings]


@pytest.mark.parametrize(
    ("members", "usual"),
    [
        ([], {}),
        ([{}, {}, {"QOS": "normal,premium", "Priority": "100"}], {}),
        ([{}, {"QOS": "+premium"}], {}),
        ([{"QOS": "+premium", "MaxWall": "7-00:00:00", "Fairshare": "50"}], {}),
        ([{"MaxWall": "02:00:00", "GrpJobs": "20"}], {"MaxWall": "02:00:00", "GrpJobs": "20"}),
        ([{}, {"MaxWall": "7-00:00:00"}], {}),
        ([{}, {"MaxWall": "7-00:00:00"}, {"MaxWall": "3-00:00:00"}], {"MaxWall": "3-00:00:00"}),
        ([{}, {"MaxJobs": "10"}, {"MaxJobs": "4"}], {"MaxJobs": "10"}),
        ([{}, {"QOS": "+premium"}, {"QOS": "+premium"}], {"QOS": "+premium"}),
        ([{"QOS": "a,b", "DefaultQOS": "b"}, {"QOS": "a,c", "DefaultQOS": "c"}], {"QOS": "a", "DefaultQOS": "a"}),
        ([{"Fairshare": "parent"}, {"Fairshare": "parent"}, {"Fairshare": "9"}], {"Fairshare": "parent"}),
        ([{"MaxTRES": "cpu=128,mem=4G"}, {"MaxTRES": "mem=500M"}], {"MaxTRES": "mem=500M"}),
        ([{}, {"MaxSubmitJobs": "0", "GrpSubmitJobs": "0"}, {"MaxJobs": "0"}], {}),
    ],
)
def test_each_setting_is_what_most_members_have_and_nobodys_privilege_or_ban(members, usual):
    assert usual_rows(ACCOUNT, anywhere(*members)) == {"": usual}


@pytest.mark.parametrize(
    ("members", "usual"),
    [
        ([["", "gpu"], [""], ["batch"]], [""]),
        ([["", "gpu"], ["", "gpu"], ["batch"]], ["", "gpu"]),
        ([[""], ["batch"]], ["batch"]),
        ([["batch", "prio"], ["batch"], ["batch", "gpu"], ["batch", "gpu"], [""]], ["batch", "gpu"]),
        ([["batch"], ["gpu"]], ["batch"]),
    ],
)
def test_the_partitions_are_those_that_most_members_can_use(members, usual):
    assert list(usual_rows(ACCOUNT, [{name: {} for name in names} for names in members])) == usual
