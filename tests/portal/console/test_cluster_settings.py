"""A cluster's keys are the same in a site file, on its page and in the API, and so are their checks."""

import pytest

from accounts.models import AuditEvent
from clusters.models import Cluster
from clusters.setup.instructions import HELPER
from clusters.ssh.keys import fingerprint_of, generate_private_key, public_key_of
from portal.console.clusters import keys
from portal.console.clusters.api import ClusterSettingsSerializer
from portal.console.clusters.forms import ClusterForm
from portal.site_file import Load, SiteFileError, export, load_site

PAGE, ROUTE = "/clusters/lab/edit/", "/api/v1/cluster-settings/lab/"
KEY = public_key_of(generate_private_key())
# Another value than the cast's for each key that can be edited.
EDITS = {
    "name": "Renamed",
    "scheduler": "pbs",
    "host": "localhost",
    "port": 2222,
    "host_keys": [KEY],
    "jump_host": "127.0.0.1",
    "jump_port": 2200,
    "jump_user": "hop",
    "jump_host_keys": [fingerprint_of(KEY)],
    "operator": "robot",
    "identity": "key",
    "confirms_on_node": True,
    "default_account": "everyone",
    "default_account_for_all": True,
    "is_read_only": True,
    "hides_others_jobs": True,
    "poll_seconds": 60,
    "follow_seconds": 10,
    "preemptible_partitions": ["spot", "spare"],
    "storage_notes": "Two\nlines",
    "bookmarks": [{"name": "Scratch", "path": "/scratch/$USER"}],
    "trash_days": 30,
    "shares_from_private_folders": True,
    "site_options": ["x11", "image="],
    "gpu_memory_gb": {"a100": 40},
    "chunks_span_vnodes": False,
    "autoscaling": [{"partition": "spot", "constraint": "", "max_nodes": 4}],
    "stuck_minutes": 5,
    "session_minutes": 60,
    "sessions_per_person": 0,
    "session_idle_minutes": 90,
    "session_apps": ["shell"],
    "session_partitions": ["gpu"],
    "terminals_per_person": 3,
    "terminal_idle_minutes": 30,
    "session_notes": "Be brief",
    "gpu_use_query": "avg(sample)",
    "accounting_log": "/var/spool/pbs/server_priv/accounting",
    "prometheus_url": "http://127.0.0.1:1",
    "grafana_url": "https://grafana.example.org/$job",
    "charts": [{"title": "Load", "query": 'load{host=~"a|b"}'}],
    "file_systems": [{"name": "Scratch", "path": "/scratch/$USER", "method": "lustre"}],
}
AS_TYPED = {
    key: "\r\n".join(EDITS[key])
    for key in ("host_keys", "jump_host_keys", "site_options", "session_apps", "session_partitions")
} | {
    "preemptible_partitions": "spot\r\n\r\n spare",
    "storage_notes": "Two\r\nlines",
    "stage": "watch",
    "bookmarks-0-name": "Scratch",
    "bookmarks-0-path": "/scratch/$USER",
    "gpu_memory_gb-0-model": "a100",
    "gpu_memory_gb-0-gb": 40,
    "autoscaling-1-partition": "spot",
    "autoscaling-1-max_nodes": 4,
    "file_systems-0-name": "Scratch",
    "file_systems-0-path": "/scratch/$USER",
    "file_systems-0-method": "lustre",
    "charts-0-title": "Load",
    "charts-0-query": 'load{host=~"a|b"}',
}


@pytest.fixture
def staff(cluster, people, as_user):
    return as_user(people.admin)


def fields_of(page):
    return {field.name: "" if field.value() is None else field.value() for field in page.context["form"]}


def save_settings(staff, path=PAGE, **changes):
    return staff.post(path, fields_of(staff.get(path)) | changes)


def stored():
    return keys.flattened(export.settings_of(Cluster.objects.get(slug="lab")))


def load_keys(values):
    load_site({"clusters": [keys.nested({"slug": "lab", **values})]}, load := Load())
    return load


def test_the_form_the_api_and_the_site_file_have_the_same_keys(staff, cluster):
    in_form = {name.partition("-")[0] for name in ClusterForm(None, cluster).fields}
    fields = ClusterSettingsSerializer().fields
    in_api = keys.flattened(dict(fields) | {name: dict(fields[name].fields) for name in keys.INNER_TABLES})
    writable = {name for name, field in in_api.items() if not field.read_only}
    assert in_form - {"stage", "began_with"} | {"is_read_only"} == writable - {"makes_accounts"} == set(keys.EDITABLE)
    assert set(keys.FILE_ONLY) <= in_api.keys() - writable
    assert EDITS.keys() == set(keys.EDITABLE) - {"slug"}

    page = staff.get(PAGE)
    assert [field.name for field in page.context["form"] if f'name="{field.name}"' not in page.text] == []
    assert [key for key in keys.FILE_ONLY if f">{key}</dt>" not in page.text] == []


@pytest.mark.parametrize("way", ["file", "page", "api"])
def test_each_way_stores_the_same_values(way, staff, people, api):
    expected = stored() | EDITS
    assert [key for key in EDITS if stored()[key] == EDITS[key]] == []
    if way == "file":
        load_keys(EDITS)
    elif way == "page":
        assert save_settings(staff, **EDITS | AS_TYPED | {"gpu_memory_gb": ""}).status_code == 302
    else:
        assert api(people.admin).patch(ROUTE, keys.nested(EDITS)).json()["jobs"]["charts"] == EDITS["charts"]
    assert stored() == expected
    if way != "file":
        assert {key for event in AuditEvent.objects.filter(actor=people.admin) for key in event.changes} >= EDITS.keys()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("poll_seconds", 1),
        ("poll_seconds", 10**15),
        ("host", "root@host"),
        ("default_account", "astro"),
        ("host_keys", ["ssh-rsa nonsense"]),
        ("site_options", ["--x11"]),
        ("stuck_minutes", 2 * 10**9),
        ("grafana_url", "javascript:alert(1)"),
    ],
)
def test_each_way_refuses_the_same_mistakes_and_saves_nothing(key, value, staff, people, api):
    before = stored()
    with pytest.raises(SiteFileError, match=key):
        load_keys({"name": "Typed", key: value})
    page = save_settings(staff, name="Typed", **{key: value})
    assert (list(page.context["form"].errors), 'value="Typed"' in page.text) == ([key], True)
    answer = api(people.admin).patch(ROUTE, keys.nested({"name": "Typed", key: value}))
    assert (answer.status_code, key in str(answer.json()["fields"])) == (400, True)
    assert stored() == before


def test_no_browser_or_token_names_a_program(staff, people, api):
    load_keys({"helper": "/opt/site/helper"})
    before, token = stored(), api(people.admin)
    programs = dict.fromkeys(keys.FILE_ONLY, "/tmp/mine") | {"helper_needs_sudo": False}
    save_settings(staff, **programs)
    for key, value in programs.items():
        assert "only a site file" in token.patch(ROUTE, keys.nested({key: value})).text
    assert "only the file can turn it off" in save_settings(staff, stage="submit").text
    assert token.patch(ROUTE, {"makes_accounts": False}).status_code == 400
    assert stored() == before

    load_keys({"helper": ""})
    save_settings(staff, stage="provision")
    assert stored()["helper"] == HELPER


def test_once_it_has_logins_only_a_file_changes_where_and_how_they_are_opened(login, staff, people, api):
    before, token = stored(), api(people.admin)
    fixed = (
        "host",
        "port",
        "jump_host",
        "jump_port",
        "host_keys",
        "jump_host_keys",
        "operator",
        "identity",
        "scheduler",
    )
    page = save_settings(staff, **{key: EDITS[key] for key in fixed})
    assert page.context["form"].errors.keys() == set(fixed)
    for change in [*({key: EDITS[key]} for key in fixed), {"scheduler": ""}, {"host_keys": []}]:
        assert "only a site file" in token.patch(ROUTE, change).text
    assert token.patch(ROUTE, {"slug": "other"}).status_code == 400
    assert stored() == before

    assert save_settings(staff, poll_seconds=30).status_code == 302
    load_keys({"host": "localhost"})
    assert stored() == before | {"poll_seconds": 30, "host": "localhost"}


@pytest.mark.parametrize("key", ["operator", "host", "port", "jump_host", "jump_port"])
def test_another_way_in_from_a_browser_takes_a_ca_that_root_installs_for_it(key, cluster, staff):
    def keys_of_the_ca():
        return Cluster.objects.values_list("encrypted_ca_key", "encrypted_next_ca_key").get()

    Cluster.objects.update(encrypted_next_ca_key=cluster.encrypted_operator_key)
    installed = keys_of_the_ca()
    save_settings(staff, poll_seconds=30)
    load_keys({"operator": "trusted"})
    assert keys_of_the_ca() == installed

    saved = save_settings(staff, **{key: EDITS[key]})
    present, next_one = keys_of_the_ca()
    assert (present in installed, next_one) == (False, "")
    assert "has a new key" in staff.get(saved.url).text


def test_the_second_of_two_editors_keeps_both_peoples_changes(staff, people, api):
    typed = fields_of(staff.get(PAGE)) | {"poll_seconds": 30, "charts-0-title": "Mine", "charts-0-query": "up"}
    api(people.admin).patch(ROUTE, {"follow_seconds": 9, "composer": {"site_options": ["x11"]}})
    refused = staff.post(PAGE, typed)
    assert ("Someone else changed this" in refused.text, stored()["poll_seconds"]) == (True, 15)

    assert staff.post(PAGE, fields_of(refused)).status_code == 302
    both = {"poll_seconds": 30, "follow_seconds": 9, "site_options": ["x11"]}
    assert stored().items() >= (both | {"charts": [{"title": "Mine", "query": "up"}]}).items()


def test_a_new_cluster_sent_twice_is_added_once(staff):
    typed = fields_of(staff.get("/clusters/new/")) | {"name": "New", "slug": "new", "host": "127.0.0.1"}
    first, second = (staff.post("/clusters/new/", typed | {"csrfmiddlewaretoken": "a"}) for _time in range(2))
    assert first.url == second.url == "/clusters/new/connection/"
    listing = staff.get("/clusters/").text
    assert ("already sent this form" in listing, "Hidden until it works" in listing) == (True, True)
    assert "already exists" in staff.post("/clusters/new/", typed | {"csrfmiddlewaretoken": "b"}).text


def test_loading_an_unchanged_file_keeps_what_was_edited_since(staff, people, api):
    in_file = {"poll_seconds": 20, "site_options": ["old"], "stuck_minutes": 9, "autoscaling": [{"partition": "old"}]}
    load_keys(in_file | {"is_retired": False})
    api(people.admin).patch(ROUTE, keys.nested({key: EDITS[key] for key in in_file}))
    staff.post("/clusters/lab/retire/")
    edited, load = stored(), load_keys(in_file | {"is_retired": False})
    assert (stored(), load.changed, len(load.kept)) == (edited, [], 5)

    load_keys({"autoscaling": [{"partition": "new"}]})
    assert stored()["autoscaling"] == [{"partition": "new", "constraint": ""}]


def test_it_is_retired_after_a_preview_and_brought_back(login, staff, people, api):
    login.jobs.create(cluster=login.cluster, scheduler_id="1", state="running")
    preview, token = staff.get("/clusters/lab/retire/").text, api(people.admin)
    assert all(words in preview for words in ("1 pending or running job stays", "2 accounts stay open", "astro"))
    assert token.get(f"{ROUTE}retirement/").json()["queued_jobs"] == 1

    assert "still closes accounts" in staff.post("/clusters/lab/retire/", follow=True).text
    assert api(people.student).get("/api/v1/projects/astro/").json()["partitions"] == []
    assert "<code>astro</code>" not in staff.get("/projects/").text
    assert token.post(f"{ROUTE}retire/", {"is_switched_off": True}).json()["is_switched_off"]
    assert token.delete(ROUTE).status_code == 409
    assert "cannot be removed" in staff.post("/clusters/lab/remove/", follow=True).text
    staff.post("/clusters/lab/bring-back/")
    assert Cluster.objects.visible_to(people.student).get().is_switched_off is False
    assert "<code>astro</code>" in staff.get("/projects/").text


def test_one_that_was_added_by_mistake_is_removed(staff, people, api):
    token, table = api(people.admin), {"name": "Wrong", "host": "127.0.0.1", "operator": "portal"}
    for slug in ("one", "two"):
        added = token.post("/api/v1/cluster-settings/", table | {"slug": slug}).json()
        assert (added["is_hidden"], added["scheduler"], added["helper"]) == (True, "", "")
    assert token.delete("/api/v1/cluster-settings/one/").status_code == 204
    staff.post("/clusters/two/remove/")
    assert [row["slug"] for row in token.get("/api/v1/cluster-settings/").json()["results"]] == ["lab"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"path": "/scratch/$(id)"}, "Its only variables"),
        ({"path": "/scratch", "method": "command", "command": "id"}, "Name one of the commands"),
        ({"path": "/projects/$PROJECT/$USER"}, "All members see"),
        ({"path": "/scratch", "method": "quota", "quota_of": "folder"}, "Use df"),
    ],
)
def test_each_way_refuses_a_file_system_that_would_run_or_show_the_wrong_thing(table, words, staff, people, api):
    table = {"name": "Scratch", **table}
    with pytest.raises(SiteFileError, match=words):
        load_keys({"file_systems": [table]})
    assert words in save_settings(staff, **{f"file_systems-0-{key}": value for key, value in table.items()}).text
    assert words in api(people.admin).patch(ROUTE, {"storage": {"file_systems": [table]}}).text
    assert stored()["file_systems"] == []
