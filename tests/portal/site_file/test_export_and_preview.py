"""The site as a file, and what loading a file would change."""

import tomllib
from io import BytesIO

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from PIL import Image

from accounts.approvals import lifecycle
from accounts.models import Project, Site, User
from clusters.access import archiving
from clusters.models import Cluster
from clusters.setup import retirement
from jobs.composer import saved
from jobs.composer.sizes import refresh_proposals
from jobs.models import JobTemplate
from portal.branding import logos
from portal.site_file import Load, load_site, preview, schema
from portal.site_file.export import export_site
from tests.support import ROOT

PAGE, ROUTE = "/console/site-file/", "/api/v1/site-file/preview/"
EXAMPLE = (ROOT / "examples/site.toml").read_text()
AWKWARD = 'A "quote", a \\ and """ three,\n\ta tab, an escape \x1b and é'
STAFF = User(is_staff=True)


def picture():
    Image.new("RGB", (2, 2)).save(content := BytesIO(), "PNG")
    return content.getvalue()


def reloading(text, **options):
    load_site(tomllib.loads(text), load := Load(**options))
    return load.changed + load.kept


def everything():
    return {model: list(model._base_manager.values()) for model in apps.get_models()}


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.toml")), ids=lambda path: path.stem)
def test_an_export_changes_nothing_here_and_makes_the_same_site_elsewhere(db, path):
    with transaction.atomic():
        reloading(path.read_text())
        exported = export_site(STAFF)
        assert reloading(exported, overrule=True) == []
        transaction.set_rollback(True)
    reloading(exported)
    assert export_site(STAFF) == exported


@pytest.mark.parametrize("text", [AWKWARD, "From\r\na browser"])
def test_what_was_made_in_the_portal_is_exported_too(login, astro, people, api, text):
    cluster = login.cluster
    Site.objects.create(name="Centre", accent="#112233", logo=logos.keep(picture()), instructions=text, account_days=9)
    refresh_proposals(cluster)
    cluster.sizes.filter(name="gpu_1").update(is_proposed=False, is_offered=False, memory_mib=1500)
    cluster.templates.create(site_wide=True, name="Shared", script="#!/bin/sh\n")
    cluster.templates.create(owner=people.student, name="private-template")
    Cluster.objects.create(slug="old", name="Old", host="127.0.0.1", operator="portal", detects_scheduler=True)
    retirement.retire(Cluster.objects.get(slug="old"), people.admin, is_switched_off=True)
    archiving.archive(Project.objects.get(slug="chem"), people.admin, "Ended")
    User.objects.filter(pk=people.coordinator.pk).update(is_staff=True)
    lifecycle.suspend(people.coordinator, people.admin, "Left")
    sizes = list(cluster.sizes.values())

    exported = api(people.admin).get("/api/v1/site-file/export/").text
    assert reloading(exported, overrule=True) == []
    assert (list(cluster.sizes.values()), astro.coordinators.get()) == (sizes, people.coordinator)
    document = tomllib.loads(exported)
    lab, old = document["clusters"]
    assert (document["site"].keys(), document["site"]["instructions"]) == (schema.SiteKeys.model_fields.keys(), text)
    assert (lab.keys(), old["is_switched_off"]) == (schema.ClusterKeys.model_fields.keys(), True)
    assert [(size["memory"], size["is_offered"]) for size in lab["composer"]["sizes"]] == [("1500M", False)]
    secrets = ["PRIVATE KEY", cluster.encrypted_ca_key, cluster.encrypted_operator_key, people.admin.password]
    left_out = [*secrets, "private-template", '"chem"', people.student.email, people.coordinator.email]
    assert [word for word in left_out if word in exported] == []


def test_a_preview_says_what_a_load_would_and_changes_nothing(cluster, people, as_user):
    staff, text = as_user(people.admin), EXAMPLE.replace("[site]", f'[site]\nlogo = "{logos.as_data_url(picture())}"')
    text += '[[clusters]]\nslug = "new"\nname = "New"\nhost = "127.0.0.1"\noperator = "portal"\n'
    before = everything()
    pasted = staff.post(PAGE, {"text": text.replace("\n", "\r\n")})
    uploaded = staff.post(PAGE, {"file": SimpleUploadedFile("site.toml", text.encode("utf-8-sig"))})
    assert everything() == before
    assert "cluster lab, name: &quot;Lab&quot; -&gt; &quot;Lab cluster&quot;" in pasted.text
    assert pasted.context["preview"].changed == uploaded.context["preview"].changed == reloading(text)


def test_a_preview_reads_no_file_that_it_is_told_of(people, api, tmp_path):
    (tmp_path / "there.png").write_bytes(picture())
    there, missing = (
        api(people.admin).post(ROUTE, {"text": f'[site]\nlogo = "{tmp_path / name}"'}).json()
        for name in ("there.png", "missing.png")
    )
    assert (there, there["changed"], there["mistakes"][0]["line"]) == (missing, [], 2)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('[site]\nremind_days = "3"\n\n[[clusters]]\nslug = "lab"\nport = true\n', [2, 6]),
        ('[site]\ninstructions = """\n[x]\n"""\nname = Centre\n', [5]),
        ('[site]\ninstructions = """\nnever closed\n', [3]),
        ("#\n" * 3000 + '[[clusters]]\nslug = "lab"\nhost_keys = [\n  "x",\n]\n', [3003]),
        ("a = " + "[" * 5000, [None]),
        ("# Nothing\n", [None]),
        ('[[clusters]]\nslug = "LAB"\nname = "Twin"\nhost = "127.0.0.1"\noperator = "portal"\n', [2]),
    ],
    ids=["two types", "not TOML", "open string", "long", "nested", "empty", "another case"],
)
def test_mistakes_are_named_by_line(cluster, people, api, text, lines):
    mistakes = api(people.admin).post(ROUTE, {"text": text}).json()["mistakes"]
    assert [mistake["line"] for mistake in mistakes] == lines


def test_a_preview_gives_the_database_back_when_its_time_is_up(people, api, monkeypatch):
    monkeypatch.setattr(preview, "MAX_SECONDS", 0)
    [mistake] = api(people.admin).post(ROUTE, {"text": EXAMPLE}).json()["mistakes"]
    assert "--dry-run" in mistake["message"]


def test_a_space_that_only_looks_like_one_is_named(people, api):
    [mistake] = api(people.admin).post(ROUTE, {"text": '[site]\nname\u00a0= "Ours"'}).json()["mistakes"]
    assert (mistake["line"], "NO-BREAK SPACE" in mistake["message"]) == (2, True)


def test_the_page_shows_the_line_and_keeps_the_text(people, as_user):
    staff = as_user(people.admin)
    page = staff.post(PAGE, {"file": SimpleUploadedFile("site.toml", b"# Ours\n[site]\nnmae = 1\n")})
    assert all(words in page.text for words in ("Line 3:", "unknown key", "# Ours\n[site]"))
    page = staff.post(PAGE, {"file": SimpleUploadedFile("site.toml", "#\n# é".encode("cp1252")), "text": "# Typed"})
    assert all(words in page.text for words in ("Line 2: this is not UTF-8", "# Typed"))


def test_a_template_saved_for_everyone_from_the_composer_is_exported_and_stays_its_authors(cluster, people):
    def templates():
        return list(cluster.templates.order_by("script").values_list("owner", "script"))

    saved.save_template(JobTemplate(cluster=cluster, site_wide=True, name="GPU", script="# Authored\n"), people.admin)
    cluster.templates.create(site_wide=True, name="GPU", script="# From a file\n")
    before, exported = templates(), export_site(STAFF)
    assert "# Authored" in exported
    assert (reloading(exported, overrule=True), templates()) == ([], before)

    cluster.templates.exclude(owner=None).update(script="# Edited\n")
    reloading(exported)
    assert templates() == [(people.admin.pk, "# Edited\n"), (None, "# From a file\n")]

    cluster.templates.all().delete()
    reloading(exported, overrule=True)
    assert export_site(STAFF) == exported
