import tomllib

import pytest
from django.core.exceptions import PermissionDenied

from accounts.models import AuditEvent, Site
from clusters.models import Announcement
from jobs.composer.sizes import refresh_proposals
from jobs.models import JobTemplate, Size, Snippet
from portal.console.site import changes
from portal.site_file import Load, load_site
from tests.support import ROOT

SNIPPET = {"title": "Clock", "slug": "clock", "apply": "set_clock $mhz\r\ntrue", "restore": "reset_clock"}
MHZ = {"p0_name": "mhz", "p0_label": "Speed", "p0_type": "integer", "p0_min": 1, "p0_max": 99, "p0_default": 7}
NEW = {
    "announcements": (Announcement, {"text": "No power on Friday"}, "No power on Friday"),
    "sizes": (Size, {"name": "small", "partition": "gpu", "cpus": 2, "memory_mib": "4G"}, "2 cores, 4 GiB"),
    "snippets": (Snippet, SNIPPET | MHZ, "mhz=7\nset_clock $mhz\ntrue\n}"),
    "templates": (JobTemplate, {"name": "Hello", "script": "#!/bin/sh\r\necho hi\r\n"}, "#!/bin/sh\necho hi\n"),
}


@pytest.mark.parametrize("kind", NEW)
def test_a_record_is_previewed_saved_once_and_deleted(kind, open_page, cluster, people):
    model, typed, shown = NEW[kind]
    page = open_page(f"{kind}/new/").send(**typed, preview=1)
    assert (shown in page.preview, model.objects.exists()) == (True, False)
    page.send()
    assert "already sent" in page.send().text
    row = model.objects.get()

    edit = open_page(f"{kind}/{row.pk}/")
    assert "Saved." in edit.send().text
    assert edit.client.post(f"/console/site/{kind}/{row.pk}/delete/").status_code == 302
    assert "deleted already" in edit.client.post(f"/console/site/{kind}/{row.pk}/delete/", follow=True).text
    events = AuditEvent.objects.filter(subject_id=f"{model._meta.label_lower}:{row.pk}", actor=people.admin)
    assert [event.action for event in events] == ["record.deleted", "record.added"]


def test_what_is_saved_reaches_the_composer(open_page, login, as_user):
    for kind in ("sizes", "snippets", "templates"):
        open_page(f"{kind}/new/").send(**NEW[kind][1])
    page = as_user(login.user).get("/jobs/new/").text
    assert all(words in page for words in ('value="small"', "use-site-clock", "Speed", "Hello"))


def test_the_second_of_two_editors_is_told_and_loses_nothing(open_page):
    first, second = open_page("texts/"), open_page("texts/")
    first.send(instructions="From the first", acknowledgement="Thanks")
    refused = second.send(instructions="From the second")
    assert "The other person saved: From the first" in refused.text
    assert Site.current().instructions == "From the first"
    refused.send()
    assert (Site.current().instructions, Site.current().acknowledgement) == ("From the second", "Thanks")


def test_editors_of_different_tabs_do_not_undo_each_other(open_page):
    texts, rules = open_page("texts/"), open_page("rules/")
    texts.send(instructions="Welcome")
    rules.send(remind_days=1)
    assert (Site.current().instructions, Site.current().remind_days) == ("Welcome", 1)


def test_what_was_deleted_meanwhile_can_be_added_again(open_page):
    page = open_page(f"announcements/{Announcement.objects.create(text='Old').pk}/")
    Announcement.objects.all().delete()
    refused = page.send(text="Long and careful")
    assert ("was deleted" in refused.text, Announcement.objects.exists()) == (True, False)
    refused.send()
    assert Announcement.objects.get().text == "Long and careful"


@pytest.mark.parametrize(("remind", "escalate"), [(10, 2), (5, 5)])
def test_a_reminder_must_come_before_the_escalation(open_page, remind, escalate):
    page = open_page("rules/").send(remind_days=remind, escalate_days=escalate)
    assert ("must come before" in page.text, page.values["remind_days"]) == (True, str(remind))
    assert not Site.objects.exists()


def test_days_that_are_stored_in_the_wrong_order_block_nothing_else(open_page):
    Site.objects.create(remind_days=10, escalate_days=2)
    assert "No reminder is sent" in open_page("rules/").preview
    open_page("terms/").send(usage_policy="Be kind.")
    assert Site.current().usage_policy == "Be kind."


@pytest.mark.parametrize(
    ("kind", "typed", "answer"),
    [
        ("announcements", {"starts_at": "2030-01-02T10:00", "ends_at": "2030-01-01T10:00"}, "after the start"),
        ("announcements", {"ends_at": "9999-12-31T23:59"}, "Give a year"),
        ("sizes", {"memory_mib": "16"}, "with its unit"),
        ("snippets", {"p0_default": 100}, "less than or equal to 99"),
        ("snippets", {"p0_name": "a b"}, "lower-case letters"),
        ("snippets", {"p0_name": ""}, "Give this parameter a variable"),
        ("snippets", {"p0_type": "choice"}, "at least one choice"),
        ("snippets", {"p1_name": "mhz"}, "the same variable"),
        ("snippets", {"p0_min": 100, "p0_default": ""}, "above its maximum"),
    ],
)
def test_bad_input_is_named_and_kept(open_page, cluster, kind, typed, answer):
    model, valid, _shown = NEW[kind]
    page = open_page(f"{kind}/new/").send(**valid | typed)
    assert (answer in page.text, model.objects.exists()) == (True, False)
    assert {name: page.values[name] for name in typed} == {name: str(value) for name, value in typed.items()}


@pytest.mark.parametrize("kind", NEW)
def test_the_same_thing_is_not_added_from_two_pages(open_page, cluster, kind):
    model, typed, _shown = NEW[kind]
    typed = typed | {"starts_at": "2030-01-01T10:00"}
    pages = [open_page(f"{kind}/new/").send(**typed) for _time in range(2)]
    assert ("already" in pages[1].text, model.objects.count()) == (True, 1)


def test_a_preview_says_why_nobody_could_use_a_size(open_page, cluster):
    page, size = open_page("sizes/new/"), NEW["sizes"][1] | {"preview": 1}
    assert "warning" not in page.send(**size).preview
    assert "no such partition" in page.send(**size | {"partition": "gpus"}).preview
    assert "No node of this partition" in page.send(**size | {"cpus": 9999}).preview


def test_a_size_for_a_mistyped_partition_is_not_listed_as_offered(open_page, cluster):
    open_page("sizes/new/").send(**NEW["sizes"][1] | {"partition": "gpus"})
    assert "No such partition" in open_page("sizes/").text
    Size.objects.update(partition="gpu")
    assert "No such partition" not in open_page("sizes/").text


def test_a_proposed_size_is_not_deleted(open_page, cluster):
    refresh_proposals(cluster)
    size = Size.objects.first()
    answer = open_page().client.post(f"/console/site/sizes/{size.pk}/delete/", follow=True)
    assert ("proposed again" in answer.text, Size.objects.filter(pk=size.pk).exists()) == (True, True)


def test_personal_templates_and_the_schedulers_announcements_are_out_of_reach(open_page, cluster, people):
    template = cluster.templates.create(owner=people.student, name="Mine", script="secret")
    announcement = Announcement.objects.create(text="Reserved", from_scheduler=True)
    for path in (f"templates/{template.pk}/", f"announcements/{announcement.pk}/"):
        page = open_page(path)
        page.client.post(f"/console/site/{path}delete/")
        assert page.status == 404
    assert (JobTemplate.objects.count(), Announcement.objects.count()) == (1, 1)


def test_an_announcement_says_that_it_stops_no_job(open_page):
    assert "It stops no job by itself" in open_page("announcements/new/").text


def test_saving_an_examples_records_untouched_changes_nothing(open_page):
    document = tomllib.loads((ROOT / "examples/university-lab.toml").read_text())
    load_site(document)
    pages = ["", "texts/", "terms/", "rules/"]
    pages += [f"{kind}/{row.pk}/" for kind, (model, *_rest) in NEW.items() for row in model.objects.all()]
    assert [path for path in pages if "Saved." not in open_page(path).send().text] == []
    load_site(document, load := Load())
    assert (load.changed, load.kept, AuditEvent.objects.filter(action="record.edited").count()) == ([], [], 0)


def test_the_services_refuse_anyone_but_staff(people):
    with pytest.raises(PermissionDenied):
        changes.save(Site(name="Mine"), people.professor)
    with pytest.raises(PermissionDenied):
        changes.delete(Announcement.objects.create(text="Sample"), people.professor)
