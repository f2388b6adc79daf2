"""A used installation of each release is upgraded, and its backup is restored. Both must be whole.

The tests that have "stored" in their names only read the data. CI runs those on PostgreSQL too.
"""

import html
import json
import re
import time
from types import SimpleNamespace

import pytest

from accounts.auth.second_factor import STEP_SECONDS, totp
from jobs.composer.blocks.staging import REPLACED
from tests.conftest import PASSWORD
from tests.install.used_site import Site
from tests.integration.conftest import running_sandbox
from tests.postgresql import own_database
from tests.support import eventually

pytestmark = pytest.mark.several_users

# Django makes these for its permissions, which the portal does not use.
UNUSED_TABLES = {"auth_group", "auth_group_permissions", "accounts_user_groups", "accounts_user_user_permissions"}

# Their contents are elsewhere now.
MOVED_TABLES = {"django_admin_log"}

# What migrations change on purpose: the table, the values by which to know the rows, and the columns.
MENDED = [
    ("clusters_catalog", {}, {"qos"}),
    ("clusters_grant", {}, {"limits_before_block"}),
    ("clusters_login", {}, {"kept_settings"}),
    ("jobs_job", {"name": "command"}, {"title"}),
    ("jobs_job", {"name": "abandoned"}, {"kind", "member", "state", "raw_state", "reason", "ended_at"}),
    ("jobs_job", {}, {"counted_until", "is_counted"}),
]


class Stopped:
    """A portal, with what it had stored at a moment when nothing was at work."""

    def __init__(self, program, data_dir):
        self.program, self.data_dir, self.rows = program, data_dir, program.ask("rows.py")
        names = ("secret.key", "encryption.key", "settings.env")
        self.files = {name: (data_dir / name).read_text().strip() for name in names}


@pytest.fixture(scope="module")
def site(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with running_sandbox(folder) as sandbox, (site := Site(folder, sandbox)).taking_messages():
        yield site


@pytest.fixture(scope="module")
def before(site, release, released):
    """The release's portal as it stood when it was stopped and backed up."""
    data_dir, database, backup = site.folder / "data", own_database(), site.folder / "portal.tar.gz"
    program = released.on(data_dir, **database)
    site.install(program, data_dir)
    site.use(program, release.used_by)
    program.run("backup", backup)
    links = {(letter.to, link) for letter in site.letters() for link in links_in(letter)}
    return SimpleNamespace(**vars(Stopped(program, data_dir)), database=database, backup=backup, links=links)


@pytest.fixture(scope="module")
def upgraded(site, before, todays):
    """With no Redis to reach, `serve` migrates and no worker changes a row."""
    program = todays.on(before.data_dir, **before.database)
    with site.serving(program, REDIS_URL=f"redis+socket://{site.folder}/none"):
        return Stopped(program, before.data_dir)


@pytest.fixture(scope="module")
def restored(site, before, todays):
    program = todays.on(data_dir := site.folder / "restored", **own_database())
    program.run("migrate")  # As after a first `serve`: it has today's tables, and nothing in them.
    program.run("restore", before.backup)
    (data_dir / "settings.env.restored").rename(data_dir / "settings.env")
    return Stopped(program, data_dir)


@pytest.fixture(params=["upgraded", "restored"])
def after(request, before):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def running(site, upgraded):
    """The restored portal is not run as well, since it has the same rows and keys."""
    site.forget_messages()
    with site.serving(upgraded.program) as log:
        yield upgraded.program
    assert "Traceback" not in log.read_text()


def links_in(letter):
    return re.findall(r"http://\S+", letter.body)


def is_mended(table, row, column):
    return any(
        table == name and values.items() <= row.items() and column in columns for name, values, columns in MENDED
    )


def ended(site, name):
    def job_if_ended():
        job = site.api("student").read(f"jobs/{site.held['jobs'][name]}/")
        return job["ended_at"] and job["state"] != "running" and job

    return eventually(job_if_ended, 90)


def output_of(site, name, **query):
    return site.api("student").get(f"jobs/{site.held['jobs'][name]}/output/", params=query).text


def of_jobs_named(name, column, portal):
    return {row[column] for row in portal.rows["jobs_job"].values() if row["name"] == name}


def is_signed_in(visitor):
    return visitor.get("/profile/", allow_redirects=False).status_code == 200


def test_the_release_has_stored_something_in_every_table(before):
    assert {table for table, rows in before.rows.items() if not rows} == UNUSED_TABLES


def test_every_stored_value_is_unchanged(before, after):
    changes = [
        f"{table}[{key}].{column} was {value!r}, and is {now!r}"
        for table, rows in before.rows.items()
        if table not in MOVED_TABLES
        for key, row in rows.items()
        for column, value in row.items()
        if (now := after.rows.get(table, {}).get(key, {}).get(column, "gone")) != value
        and not is_mended(table, row, column)
    ]
    assert changes == []


def test_a_command_is_no_longer_stored_as_its_jobs_title(before, after):
    assert [of_jobs_named("command", "title", portal) for portal in (before, after)] == [{"echo sample-secret"}, {""}]


def test_no_task_of_a_cancelled_array_is_still_stored_as_running(before, after):
    assert "running" in of_jobs_named("abandoned", "state", before)
    assert of_jobs_named("abandoned", "state", after) == {"cancelled"}


def test_the_stored_limits_of_closed_accounts_are_saved_associations(before, after):
    def decoded(value):
        return json.loads(value) if isinstance(value, str) else value

    kept = {
        (key, account, limits["settings"]["Fairshare"])
        for key, row in before.rows["clusters_login"].items()
        for account, limits in decoded(row["kept_settings"]).items()
    }
    saved = {
        (row["login_id"], row["account"], decoded(row["rows"])[""]["Fairshare"])
        for row in after.rows["clusters_savedassociation"].values()
    }
    assert saved == kept != set()


def test_what_only_the_admins_log_had_stored_is_in_the_audit_log(before, after):
    events = after.rows["accounts_auditevent"].values()
    [carried] = [event for event in events if "Django's admin" in event["detail"]]
    [entry] = [entry for entry in before.rows["django_admin_log"].values() if entry["action_flag"] == 3]
    assert (carried["action"], carried["subject"]) == ("record.deleted", "A mistake")
    assert (carried["at"], carried["actor_id"]) == (entry["action_time"], entry["user_id"])


def test_no_stored_row_of_the_admin_keeps_a_person_from_being_deleted(after):
    assert "django_admin_log" not in after.rows
    deleting = "User.objects.create_user('brief', 'brief@example.org').delete(); print('deleted')"
    assert "deleted" in after.program.run("shell", "-c", deleting)


def test_the_stored_usage_is_in_the_reports(before, after):
    counted = sum(row["core_seconds"] for row in before.rows["jobs_usage"].values())
    assert sum(row["core_seconds"] for row in after.rows["allocations_usage"].values() if row["is_month"]) == counted


def test_a_stored_login_that_the_release_made_dates_from_its_persons_joining(after):
    joined = {row["id"]: row["date_joined"] for row in after.rows["accounts_user"].values()}
    ready = [row for row in after.rows["clusters_login"].values() if row["state"] == "ready"]
    expected = [joined[row["user_id"]] if row["origin"] == "created" else None for row in ready]
    assert [row["made_at"] for row in ready] == expected
    assert any(expected)


def test_the_stored_keys_and_settings_are_unchanged(before, after):
    assert after.files == before.files


def test_the_stored_audit_log_is_still_append_only(after):
    assert "append-only" in after.program.attempt("shell", "-c", "AuditEvent.objects.all().delete()").stderr


def test_the_restored_portal_holds_what_the_release_left_unfinished(restored):
    """The upgraded portal has not run yet, so the cluster is as it was at the backup."""
    review = json.loads(restored.program.run("review_restore", "--json"))
    assert [cluster["compared"] for cluster in review["clusters"]] == [True]
    assert {"job", "mail", "token", "invitation"} <= {item["kind"] for item in review["items"]}
    assert [item for item in review["items"] if not item["suggested"]] == []
    assert json.loads(restored.program.run("review_restore", "--json", "--finish"))["waiting"] is False


def test_doctor_finds_nothing_wrong(running):
    """It opens the cluster with the operator's key, and with the CA or the person's own key."""
    findings = running.run("doctor", "--login=researcher")
    assert re.findall(r"(?m)^(?!ok)\w+ +([^:]+):", findings) == ["Address"]


@pytest.mark.parametrize(("name", "is_open"), [("student", True), ("suspended", False), ("expired", False)])
def test_a_password_session_and_token_work_while_the_account_is_open(site, running, name, is_open):
    (visitor := site.stranger()).fill("/sign-in/", username=name, password=PASSWORD)
    assert is_signed_in(visitor) == is_open
    assert is_signed_in(site.browser_of(name)) == is_open
    assert site.api(name).get("jobs/").status_code == (200 if is_open else 401)


def test_a_token_can_do_no_more_than_it_could(site, running):
    limited, job = site.api("read only"), f"jobs/{site.held['jobs']['completed']}/"
    answers = [limited.get(job), limited.post(f"{job}cancel/"), limited.get("nodes/"), site.api("revoked").get(job)]
    assert [answer.status_code for answer in answers] == [200, 403, 403, 401]


def test_the_second_factor_is_asked_for_and_its_codes_work(site, running):
    next_code = totp(bytes.fromhex(site.held["totp_key"])).generate(time.time() + STEP_SECONDS).decode()
    for code in (next_code, site.held["recovery_codes"][0]):
        (visitor := site.stranger()).fill("/sign-in/", username="coordinator", password=PASSWORD)
        assert not is_signed_in(visitor)
        visitor.fill("/sign-in/code/", code=code)
        assert is_signed_in(visitor)


def test_every_link_that_was_mailed_opens(site, before, running):
    assert {"apply", "claim", "renew", "requests"} <= {link.split("/")[3] for _address, link in before.links}
    for address, link in before.links:
        name = address.partition("@")[0]
        visitor = site.browser_of(name) if name in site.held["cookies"] else site.stranger()
        assert visitor.get(link).status_code == 200, (address, link)


def test_the_mail_that_waited_is_sent_and_its_link_sets_a_password(site, running):
    [letter] = eventually(lambda: [letter for letter in site.letters() if "/password/" in letter.body])
    (visitor := site.stranger()).fill(links_in(letter)[0], new_password1=PASSWORD, new_password2=PASSWORD)
    assert (letter.to, is_signed_in(visitor)) == ("lecturer@example.org", True)


def test_the_chat_message_that_waited_goes_to_its_encrypted_address(site, running):
    assert eventually(lambda: site.chat) == [("/secret", "Notices of your jobs will come here.")]


def test_finished_jobs_have_their_results(site, running):
    jobs = {job["name"]: job for job in site.api("student").read("jobs/")["results"]}
    expected = {"completed": "completed", "array": "completed", "shell": "completed"}
    expected |= {state: state for state in ("failed", "rejected", "cancelled")}
    assert {name: jobs[name]["state"] for name in expected} == expected
    assert jobs["failed"]["exit_code"] == 3
    assert (output_of(site, "completed"), output_of(site, "array", member=2)) == ("Расчёт окончен\n", "Task 2\n")


def test_jobs_in_the_queue_are_followed_to_their_end(site, running):
    site.gate.touch()
    site.api("student").post(f"jobs/{site.held['jobs']['held']}/release/")
    assert [ended(site, name)["state"] for name in ("held", "running", "running array")] == ["completed"] * 3
    assert [task["state"] for task in ended(site, "running array")["members"]] == ["completed"] * 3
    assert (output_of(site, "running"), site.as_root("cat ~student/result")) == ("Done\n", "seed\n")


@pytest.mark.parametrize("name", ["unsent", "unconfirmed"])
def test_a_job_that_was_on_its_way_runs_once(site, running, name):
    job = ended(site, name)
    runs = eventually(lambda: site.as_root(f"sacct -a -nX -S now-1hour --name={name} -o JobID").split())
    assert (job["state"], runs) == ("completed", [job["scheduler_id"]])


def test_a_request_that_is_repeated_gives_the_job_that_it_made(site, running):
    request = {"cluster": "lab", "script": "#!/bin/sh\n#SBATCH -J unsent\ntrue\n"}
    answer = site.api("student").post("jobs/", json=request, headers={"Idempotency-Key": "sample-key"})
    assert answer.json()["id"] == site.held["jobs"]["unsent"]


def test_saved_scripts_open_with_their_staging_renewed(site, running):
    for query, line in site.held["scripts"].items():
        page = html.unescape(site.browser_of("student").get(f"/jobs/new/?cluster=lab&{query}").text)
        assert (line in page, REPLACED in page) == (True, True)
        assert re.search(r'# >>> cluster-portal staging .*"inputs": "input"', page)


@pytest.mark.parametrize("name", ["student", "professor", "admin"])
def test_every_page_opens(site, running, name):
    """All that links lead to, except those that only filter a page or download a job's output."""
    visitor, seen, waiting = site.browser_of(name), set(), {"/"}
    while waiting:
        seen.add(path := waiting.pop())
        page = visitor.get(path)
        assert page.status_code == 200, path
        waiting |= set(re.findall(r'<a [^>]*href="(/(?!api/v1/jobs/)[^"?#]*)"', page.text)) - seen
    assert "/profile/" in seen


def test_a_request_that_waited_is_approved_and_the_releases_helper_makes_the_account(site, running):
    professor = site.api("professor")
    [request] = [one for one in professor.read("account-requests/")["results"] if one["login"] == "applicant"]
    assert professor.post(f"account-requests/{request['id']}/approve/", json={}).status_code == 200
    eventually(lambda: site.sandbox.run("applicant", "sbatch", "--test-only", "--wrap=true").returncode == 0, 60)


def test_the_site_file_loads_again(site, running):
    site.site_file.write_text(site.site_file.read_text().replace("Lab cluster", "Our cluster"))
    running.run("load_site", site.site_file)
    assert "Our cluster" in site.api("student").get("clusters/").text
