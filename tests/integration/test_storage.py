"""Quotas and scans over SSH, as the person."""

import pytest

from storage.models import StorageSettings
from storage.quotas import checks
from storage.scans.services import start_scan


@pytest.mark.several_users
def test_quotas_are_read_and_a_home_is_scanned_as_the_person(lab, member, as_user):
    file_systems = [{"name": "Own", "path": "~/data", "method": "command", "command": "who"}]
    StorageSettings(lab.cluster.pk, file_systems, {"who": "echo used_files=$(id -u)"}).save()
    lab.sh(member.name, "cd; mkdir -p data closed; head -c 1M /dev/urandom | tee data/a >closed/b; chmod 0 closed")
    checks.ask(lab.cluster, member.user)
    scan = start_scan(lab.cluster, member.user, "~")
    assert [lab.run("quotas"), lab.run("scans")] == ["", ""]

    home, own = member.quota_readings.all()
    assert (home.problem, own.used_files) == ("", member.uid)
    assert home.disk_bytes > home.disk_free_bytes > 0
    lab.until(scan, "completed", "scans")
    assert scan.findings["unreadable"] == {"count": 1, "paths": ["closed"]}
    assert scan.used_bytes == int(lab.sh(member.name, "du -sB1 ~ | cut -f1"))
    assert "Folders that you may not read are not counted (1)" in as_user(member.user).get("/storage/").text
