"""What the site file and the console both set."""

from copy import deepcopy
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from accounts.models import Site
from jobs.models import JobTemplate, Size, Snippet
from portal.console.site import changes
from portal.models import LoadedValues
from portal.site_file import Load, SiteFileError, load_site
from tests.portal.site.conftest import picture

COMPOSER = {
    "sizes": [{"name": "small", "partition": "batch", "cpus": 2, "memory": "4G"}],
    "snippets": [{"slug": slug, "title": slug, "apply": "true\n", "restore": "true"} for slug in ("one", "two")],
    "templates": [{"name": "Hello", "script": "echo hello\n"}],
}
FILE = {"clusters": [{"slug": "lab", "name": "Lab", "host": "127.0.0.1", "operator": "portal", "composer": COMPOSER}]}


def edit(row, actor, **values):
    vars(row).update(values)
    changes.save(row, actor)


def stored():
    return [list(model.objects.values()) for model in (Size, Snippet, JobTemplate)]


@pytest.mark.parametrize("is_remembered", [True, False], ids=["", "first load after an upgrade"])
def test_what_was_done_in_the_console_stays_until_the_file_overrules_it(people, is_remembered):
    load_site(FILE)
    if not is_remembered:
        LoadedValues.objects.all().delete()
    changes.delete(Size.objects.get(), people.admin)
    changes.delete(Snippet.objects.get(slug="one"), people.admin)
    edit(Snippet.objects.get(slug="two"), people.admin, apply="false")
    edit(Snippet.objects.get(slug="two"), people.admin, id=None, slug="added")
    edit(JobTemplate.objects.get(), people.admin, name="Renamed")
    decided = stored()
    for _time in range(2):
        load_site(FILE, load := Load())
        assert (stored(), load.changed, len(load.kept)) == (decided, [], 6)

    load_site(FILE, Load(overrule=True))
    assert list(Snippet.objects.values_list("slug", "apply")) == [("one", "true"), ("two", "true")]
    assert (Size.objects.get().name, JobTemplate.objects.get().name) == ("small", "Hello")


def test_a_change_to_one_entry_is_applied_and_leaves_the_others(people):
    load_site(FILE)
    edit(Snippet.objects.get(slug="two"), people.admin, title="Edited")
    ids, changed = list(Snippet.objects.values_list("pk", flat=True)), deepcopy(FILE)
    changed["clusters"][0]["composer"]["snippets"][0]["title"] = "From the file"
    load_site(changed)
    assert list(Snippet.objects.values_list("pk", "title")) == [(ids[0], "From the file"), (ids[1], "Edited")]


def test_a_late_reminder_is_refused_unless_it_is_stored_already(db):
    late = {"site": {"remind_days": 10, "escalate_days": 2, "instructions": "Welcome"}}
    with pytest.raises(SiteFileError, match=r"site\.remind_days: The reminder must come before"):
        load_site(late)
    Site.objects.create(remind_days=10, escalate_days=2)
    load_site(late)
    assert Site.current().instructions == "Welcome"


def test_only_the_command_reads_a_logo_from_a_path(transactional_db, tmp_path, client):
    (tmp_path / "logo.png").write_bytes(picture())
    (file := tmp_path / "site.toml").write_text('[site]\nname = "Ours"\naccent = "#008800"\nlogo = "logo.png"\n')
    with pytest.raises(SiteFileError, match=r"site\.logo: Give the logo as a data URL"):
        load_site({"site": {"logo": str(tmp_path / "logo.png")}})
    call_command("load_site", file, stdout=StringIO())
    assert (Site.current().name, Site.current().accent, client.get("/logo").content) == ("Ours", "#008800", picture())

    (tmp_path / "logo.png").write_text("Not a picture")
    with pytest.raises(CommandError, match=r"line 4: site\.logo: This file is not a picture"):
        call_command("load_site", file)
