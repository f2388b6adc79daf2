import base64
import re

import pytest
from cryptography.fernet import Fernet

from portal import environment
from tests.support import ROOT, manage

pytestmark = pytest.mark.slow


def test_the_manual_has_every_setting(settings):
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("settings.md", "sign-in.md"))
    assert {name for name in settings.PORTAL_SETTING_NAMES if f"`{name}`" not in manual} == set()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("PORTAL_URL=portal.example.org", "PORTAL_URL: expected an address with no path"),
        ("PORTAL_PROXY_COUNT=one", "PORTAL_PROXY_COUNT: expected a whole number"),
        ("PORTAL_TIME_ZONE=Mars/Olympus", "PORTAL_TIME_ZONE: expected a zone's name"),
        ("DATABASE_URL=mysql://me:hunter2@db/portal", "DATABASE_URL: expected such as postgresql://"),
        ("EMAIL_URL=smtp://me:hunter2@mail:port", "EMAIL_URL: expected such as smtp://"),
        ("PORTAL_ENCRYPTION_KEY=hunter2", "PORTAL_ENCRYPTION_KEY: expected 32 random bytes"),
        ("PORTAL_SECRET_KEY=hunter2", "PORTAL_SECRET_KEY: expected at least 50"),
        ("PORTAL_REQUIRE_TOTP=ture", "PORTAL_REQUIRE_TOTP: expected true or false"),
        ("PORTAL_URI=https://portal.example.org", "PORTAL_URI is not a setting of this file. Did you mean PORTAL_URL?"),
        ("PORTAL_URL: x", "expected NAME=value"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line_and_changes_nothing(tmp_path, line, message):
    (tmp_path / "settings.env").write_text(f"# Ours\n{line}\n")
    done = manage(tmp_path, "serve")
    assert (done.returncode, f"settings.env, line 2: {message}" in done.stderr) == (1, True)
    assert (len(done.stderr.splitlines()), "hunter2" in done.stderr) == (1, False)
    assert [path.name for path in tmp_path.iterdir()] == ["settings.env"]


def test_a_file_as_people_type_it_is_read_and_passes_the_deployment_check(tmp_path):
    text = "export PORTAL_URL = 'https://portal.example.org/'  # ours\r\n\r\nPORTAL_SITE_NAME=\"Lab #2\"\r\n"
    (tmp_path / "settings.env").write_text(text, encoding="utf-8-sig")
    assert manage(tmp_path, "check", "--deploy", "--fail-level=DEBUG").returncode == 0
    assert "PORTAL_SITE_NAME = 'Lab #2'" in manage(tmp_path, "diffsettings").stdout


def test_a_site_has_its_name_logo_and_links(settings, client, db):
    settings.PORTAL_SITE_NAME, settings.PORTAL_LOGO = "Our lab", ROOT / "docs/home.png"
    settings.PORTAL_HELP_URL, settings.PORTAL_POLICY_URL = "mailto:help@example.org", "https://example.org/policy"
    page = client.get("/")
    assert all(text in page.text for text in ("Our lab", 'src="/logo"', "mailto:help@", "example.org/policy"))
    assert client.get("/logo")["Content-Type"] == "image/png"
    assert "unsafe" not in page["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("written", "value"),
    [("  # fill this in", ""), ("#1", "#1"), (" a b # c", "a b"), ('"a" # or "b"', "a"), ("'it's'", "it's")],
)
def test_a_comment_is_never_part_of_a_value(tmp_path, written, value):
    (tmp_path / "settings.env").write_text(f"PORTAL_METRICS_TOKEN={written}\n")
    assert environment.Environment(tmp_path / "settings.env")("PORTAL_METRICS_TOKEN", str) == value


@pytest.mark.parametrize(
    ("read", "written"),
    [
        (str, '"never closed'),
        (environment.origin, "https://portal example.org"),
        (environment.origin, "https://me:hunter2@portal.example.org"),
        (environment.origin, "https://portal.example.org#top"),
        (environment.database, "postgresql://me:hunter2@db"),
        (environment.database, "sqlite://"),
        (environment.mail_server, "smtp://"),
        (environment.fernet_keys, ","),
        (environment.picture, "~no-such-user/logo.png"),
    ],
)
def test_a_value_that_could_not_work_is_refused(tmp_path, read, written):
    (tmp_path / "settings.env").write_text(f"SAMPLE={written}\n")
    with pytest.raises(environment.WrongSetting, match="line 1"):
        environment.Environment(tmp_path / "settings.env")("SAMPLE", read)


def test_keys_as_openssl_prints_them_are_taken():
    key = base64.b64encode(b"\xfb\xff" * 16).decode()
    assert {"+", "/"} < set(key)
    assert len([Fernet(one) for one in environment.fernet_keys(f"{key} {key}").split(",")]) == 2


def test_postgresql_may_be_on_a_socket_and_needs_its_driver(monkeypatch):
    url = "postgresql://me@%2Frun%2FPostgreSQL/portal"
    assert environment.database(url)["HOST"] == "/run/PostgreSQL"
    monkeypatch.setattr(environment, "find_spec", lambda _name: None)
    with pytest.raises(environment.WrongSetting, match=r"cluster-portal\[postgresql\]"):
        environment.database(url)


def test_the_version_is_the_portals_and_not_djangos(tmp_path):
    assert manage(tmp_path, "--version").stdout.startswith("Cluster Portal")


def test_help_has_the_portals_commands_and_leads_to_djangos(tmp_path):
    overview = manage(tmp_path, "help").stdout
    own = [file.stem for file in ROOT.glob("*/management/commands/[a-z]*.py")]
    assert re.findall(r"(?m)^  (\w+) +\w", overview) == sorted(own)
    assert manage(tmp_path).stdout == overview
    assert "migrate" in manage(tmp_path, "help", "--commands").stdout.split()
    assert "--port" in manage(tmp_path, "help", "serve").stdout
