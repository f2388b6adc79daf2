"""Each portal here is a process and a data directory of its own."""

import json
import shutil
import tarfile

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from portal.data_dir import new_secret
from portal.ops import backups
from tests import postgresql
from tests.postgresql import own_database
from tests.support import ROOT, manage

pytestmark = [pytest.mark.slow, pytest.mark.lengthy]

EXAMPLE = ROOT / "examples/site.toml"
DESCRIBE = """
print(Cluster.objects.get().ca_public_key, User.objects.count())
print(AuditEvent.objects.exclude(action="restore.made").count())
print(User.objects.get(username="admin").get_session_auth_hash())
"""

ADD_A_LATER_TABLE = """
from django.db import connection
connection.cursor().execute("CREATE TABLE accounts_later (user_id bigint REFERENCES accounts_user)")
"""


@pytest.fixture
def portal(tmp_path):
    def portal(name):
        settings = own_database()
        return lambda *arguments, **more: manage(tmp_path / name, *arguments, **settings | more)

    return portal


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """On SQLite a portal is its data directory, and a copy is much quicker than making another."""
    folder = tmp_path_factory.mktemp("loaded")
    assert manage(folder, "load_site", EXAMPLE).returncode == 0
    return folder


@pytest.fixture
def old(portal, request, tmp_path):
    old = portal("old")
    if postgresql.IS_WANTED:
        assert old("load_site", EXAMPLE).returncode == 0
    else:
        shutil.copytree(request.getfixturevalue("loaded"), tmp_path / "old")
    return old


def described(portal, **settings):
    return portal("shell", "-v0", "-c", DESCRIBE, **settings).stdout


def test_a_backup_restores_with_its_keys_and_never_over_data(old, portal, tmp_path):
    (tmp_path / "old/settings.env").write_text("PORTAL_SITE_NAME=Ours\n")
    new, archive = portal("new"), tmp_path / "portal.tar.gz"
    old("backup", archive)
    assert archive.stat().st_mode & 0o777 == 0o600
    (tmp_path / "cut").write_bytes(archive.read_bytes()[:-9])
    assert "not a whole backup" in new("restore", tmp_path / "cut").stderr
    assert "PORTAL_SECRET_KEY is not the backup's" in new("restore", archive, PORTAL_SECRET_KEY="abcde" * 10).stderr

    replaced = (tmp_path / "new/encryption.key").read_text()
    assert new("restore", archive).returncode == 0
    assert [file.read_text() for file in tmp_path.glob("new/encryption.key.until-*")] == [replaced]
    assert "ssh-ed25519" in described(new) == described(old)
    assert "Ours" in (tmp_path / "new/settings.env.restored").read_text()
    assert "append-only" in new("shell", "-c", "AuditEvent.objects.all().delete()").stderr
    assert "This portal has data" in new("restore", archive).stderr


def test_a_backup_restores_into_an_empty_portal_whose_version_has_more_tables(old, portal, tmp_path):
    new, archive = portal("new"), tmp_path / "portal.tar.gz"
    old("backup", archive)
    assert new("migrate").returncode == new("shell", "-c", ADD_A_LATER_TABLE).returncode == 0

    done = new("restore", archive)
    assert done.returncode == 0, done.stderr
    assert "ssh-ed25519" in described(new) == described(old)


def test_each_restore_waits_for_a_review_of_its_own(old, portal, tmp_path):
    def waits(portal, *arguments):
        return json.loads(portal("review_restore", "--json", *arguments).stdout)["waiting"]

    first, second, archive = portal("first"), portal("second"), tmp_path / "portal.tar.gz"
    old("shell", "-c", "Cluster.objects.update(is_connected=False)")  # The example's host is not ours to call.
    old("backup", archive)
    assert "review_restore" in first("restore", archive).stdout
    first("backup", archive)
    assert (waits(old), waits(first), waits(first, "--finish")) == (False, True, False)
    second("restore", archive)
    assert (waits(second), waits(second, "--finish")) == (True, False)


def test_after_rotation_the_old_encryption_key_opens_nothing(old, tmp_path):
    before, old_key = described(old).split()[1], (tmp_path / "old/encryption.key").read_text()
    assert "2 secrets" in old("rotate_key", "encryption").stdout
    assert (before in described(old), described(old, PORTAL_ENCRYPTION_KEY=old_key)) == (True, "")

    both = f"{old_key},{(tmp_path / 'old/encryption.key').read_text()}"
    old("rotate_key", "encryption", PORTAL_ENCRYPTION_KEY=both)
    assert before in described(old, PORTAL_ENCRYPTION_KEY=old_key)


def test_a_backup_replaces_only_a_backup(cluster, tmp_path):
    (file := tmp_path / "portal.sqlite3").write_text("Ours")
    with pytest.raises(CommandError, match="is not a backup"):
        call_command("backup", file)
    with tarfile.open(earlier := tmp_path / "earlier", "w:gz") as archive:
        archive.add(file, "manifest.json")
    (empty := tmp_path / "empty").touch()
    assert (file.read_text(), backups._may_replace(earlier), backups._may_replace(empty)) == ("Ours", True, True)


def test_an_unknown_step_marks_a_later_version_and_an_unknown_squash_does_not(tmp_path):
    def check(*names):
        manifest = {"format": 1, "database": connection.vendor, "migrations": [["jobs", name] for name in names]}
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        backups._check(tmp_path)

    check("0001_initial", "0001_squashed_0001_initial")
    with pytest.raises(CommandError, match="from a later version"):
        check("0001_initial", "0001_squashed_0999_later", "0999_later")


def test_with_the_wrong_key_nothing_is_backed_up_or_rotated(cluster, settings, tmp_path):
    settings.PORTAL_DATA_DIR, settings.PORTAL_ENCRYPTION_KEY = tmp_path, new_secret(32)
    with pytest.raises(CommandError, match="does not open this database"):
        call_command("backup", tmp_path / "portal.tar.gz")
    with pytest.raises(CommandError, match="Nothing was changed"):
        call_command("rotate_key", "encryption")
    assert [file.name for file in tmp_path.iterdir()] == ["serve.lock"]


def test_the_next_operator_key_is_wanted_on_the_jump_host_too(cluster, capsys):
    cluster.jump_host, cluster.jump_user = "gate.example.org", "hop"
    cluster.save()
    call_command("rotate_key", "operator", "lab")
    assert "~hop/.ssh/authorized_keys on gate.example.org" in capsys.readouterr().out


def test_a_wrong_path_is_not_taken_for_a_damaged_backup(portal, tmp_path):
    assert "cannot be read: No such file" in portal("new")("restore", tmp_path / "absent").stderr


@pytest.mark.parametrize("name", [".", "absent/portal.tar.gz"])
def test_a_backup_needs_a_name_in_a_folder(cluster, tmp_path, name):
    with pytest.raises(CommandError, match="in a folder that exists"):
        call_command("backup", tmp_path / name)


def test_rotating_as_the_wrong_user_gives_no_traceback(portal):
    said = portal("new")("rotate_key", "encryption").stderr
    assert ("cluster-portal doctor" in said, "Traceback" in said) == (True, False)
