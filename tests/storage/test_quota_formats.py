"""The samples are written after the source of quota-tools and of lfs, and after listings that sites have published."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from storage.quotas import formats
from storage.quotas.figures import Allowance, Figures

HEAD = "     Filesystem  blocks   quota   limit   grace   files   quota   limit   grace\n"
GROUPS = f"""\
Disk quotas for group ada (gid 1500): none
Disk quotas for group optics (gid 20): \n{HEAD}\
      /dev/sdb1     100       0       0       0       3       0       0       0
Disk quotas for group astro (gid 200): \n{HEAD}\
files.example.org:/export/home 2
                   2100*   2000    3000 1900000000      12     100     200       0
"""
LUSTRE = "Disk quotas for usr ada (uid 1500):\n" + HEAD
GPFS = """\
mmlsquota:user:HEADER:version:reserved:reserved:filesystemName:quotaType:id:name:blockUsage:blockQuota:blockLimit:\
blockInDoubt:blockGrace:filesUsage:filesQuota:filesLimit:filesInDoubt:filesGrace:remarks:fid:filesetname:
mmlsquota:user:0:1:::fs1:USR:1500:ada:10:100:120:4:none:7:0:0:0:none::1:home:
mmlsquota:user:0:1:::fs1:USR:1500:ada:900:800:1000:0:6 days:60:50:70:0:expired::2:scratch%3Aa:
"""


def hours_left(allowance):
    return round((allowance.grace_ends_at - timezone.now()) / timedelta(hours=1))


def test_quota_is_read_for_the_one_group_past_a_wrapped_device_and_a_star():
    ends_at = datetime.fromtimestamp(1900000000, UTC)
    space = Allowance(2100 * 1024, 2000 * 1024, 3000 * 1024, ends_at)
    assert formats.from_quota(GROUPS, "200") == Figures(space, Allowance(12, 100, 200))
    assert formats.from_quota(GROUPS, "20") == Figures(Allowance(102400), Allowance(3))
    assert formats.from_quota(GROUPS, "1500") is None


def test_lustre_is_read_with_its_grace_and_what_it_could_not_count():
    over = formats.from_lustre(f"{LUSTRE}/lustre/a/very/long/name\n  30*  20  40 1w2d3h  9*  5  10  none\n")
    assert (over.space[:3], over.space.level, hours_left(over.space)) == ((30720, 20480, 40960), "in_grace", 219)
    assert (over.files.level, over.is_partial) == ("full", False)
    partial = formats.from_lustre(f"{LUSTRE}   /lustre [10] 0 40 - 9 0 0 -\nSome errors happened when getting quota")
    assert partial == Figures(Allowance(10240, None, 40960), Allowance(9), is_partial=True)
    assert formats.from_lustre(f"{LUSTRE}   /lustre [50]* 20 60 expired 9 0 0 -").space.level == "full"
    assert formats.from_lustre(f"{LUSTRE}   /lustre [0] [0] [0] - [0] [0] [0] -") is None


def test_gpfs_is_read_by_its_header_and_for_the_folder_s_fileset():
    assert formats.from_gpfs(GPFS, "home") == Figures(Allowance(10240, 102400, 122880), Allowance(7))
    space, files, _ = formats.from_gpfs(GPFS, "scratch:a")
    assert (space.level, hours_left(space), files.level) == ("in_grace", 144, "full")
    assert formats.from_gpfs(GPFS, "other") is formats.from_gpfs(GPFS, "") is None
    assert formats.from_gpfs(GPFS.replace(":1:home:", ":0::"), "root").space.used == 10240
    assert formats.from_gpfs(GPFS.splitlines()[0], "home") is None


def test_df_and_a_site_s_command_give_only_what_they_know():
    assert formats.from_df(" 30 70 - -") == formats.from_df("30 70 0 0") == Figures(Allowance(30, None, 100))
    assert formats.from_df("0 0 0 0") is formats.from_df("") is None
    said = f"Welcome\nused_files=4 soft_files=0 hard_files={2**64 - 1}\nhard_bytes=9 used_bytes="
    assert formats.from_command(said) == Figures(None, Allowance(4))
    with pytest.raises(ValueError, match="used_bytes=4G"):
        formats.from_command("used_bytes=4G")


@pytest.mark.parametrize(
    ("allowance", "percent", "level"),
    [
        (Allowance(5), None, "no_quota"),
        (Allowance(899, 1000, 2000), 89, "ok"),
        (Allowance(999, None, 1000), 99, "nearly_full"),
        (Allowance(1000, 1000, 2000), 100, "nearly_full"),
        (Allowance(1500, 1000, 2000), 150, "in_grace"),
        (Allowance(1000, 3000, 1000), 100, "full"),
    ],
)
def test_the_level_goes_by_the_lower_limit(allowance, percent, level):
    assert (allowance.percent, allowance.level) == (percent, level)
