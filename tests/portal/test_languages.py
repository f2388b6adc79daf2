import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import polib
import pytest
from django.template import Context, Template
from django.utils import translation

from accounts.approvals import admission, memberships
from accounts.models import AccountRequest, User
from tests.support import ROOT, mail_to

LOCALES = ["pt_BR", "ja", "ru"]
KEPT = re.compile(r"%(?:\(\w+\))?[sd%]|</?\w+")


def catalogue(root, locale):
    return polib.pofile(root / f"locale/{locale}/LC_MESSAGES/django.po")


@pytest.fixture(scope="module")
def in_the_source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for name in (
        "core",
        "accounts",
        "clusters",
        "jobs",
        "interactive",
        "allocations",
        "files",
        "storage",
        "adoption",
        "portal",
        "templates",
    ):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "locale").mkdir()
    subprocess.run(
        [sys.executable, "-m", "django", "makemessages", "--locale=ru"],
        cwd=copy,
        env={"PATH": "/usr/bin:/bin"},
        check=True,
    )
    return {(entry.msgctxt, entry.msgid, entry.msgid_plural) for entry in catalogue(copy, "ru")}


@pytest.mark.parametrize("locale", LOCALES)
def test_every_string_is_translated_and_keeps_its_placeholders(in_the_source, locale):
    entries = catalogue(ROOT, locale)
    assert {(e.msgctxt, e.msgid, e.msgid_plural) for e in entries.translated_entries()} == in_the_source, (
        "run bin/messages"
    )
    for entry in entries:
        for text in entry.msgstr_plural.values() or [entry.msgstr]:
            assert sorted(KEPT.findall(text)) == sorted(KEPT.findall(entry.msgid_plural or entry.msgid)), entry.msgid
    subprocess.run(["msgfmt", "--check", "--output-file=/dev/null", entries.fpath], check=True)


def test_no_page_has_words_that_are_not_marked():
    unmarked = {}
    for_developers = {ROOT / "templates/demo/components.html"}
    for path in set((ROOT / "templates").rglob("*.*")) - for_developers:
        text = re.sub(
            r"(?s){% block(translate| width).*?{% endblock.*?%}|{%.*?%}|{{.*?}}|{#.*?#}", " ", path.read_text()
        )
        labels = " ".join(re.findall(r'(?:aria-label|title|data-confirm|alt)="([^"]*)"', text))
        text = re.sub(r"(?s)<(pre|code)\b.*?</\1>|<[^>]*>|(?:\?|&|&amp;)\w+=|&\w+;|#[a-z-]+", " ", text)
        if words := set(re.findall(r"[A-Za-z]{3,}", f"{text} {labels}")) - {"API", "uid", "GiB", "Grafana"}:
            unmarked[path.name] = words
    assert unmarked == {}


def test_no_page_fixes_the_order_of_day_and_month():
    fixed = [path.name for path in (ROOT / "templates").rglob("*.*") if re.search(r'date:"[^"]*j M', path.read_text())]
    assert fixed == []


def test_a_date_reads_as_its_language_writes_it():
    with translation.override("ja"):
        shown = Template('{{ at|date:_("D j M, H:i T") }}').render(Context({"at": datetime(2030, 1, 2, 3, tzinfo=UTC)}))
    assert shown == "1月2日(水) 03:00 UTC"


def test_a_persons_choice_comes_before_their_browsers(people, as_user):
    client = as_user(people.student)
    assert '<html lang="ja">' in client.get("/", headers={"Accept-Language": "ja"}).text
    client.post("/language/", {"language": "ru"})
    assert "Очередь" in as_user(people.student).get("/", headers={"Accept-Language": "ja"}).text


def test_mail_is_in_its_readers_language_and_not_its_authors(client, people, astro, as_user):
    User.objects.filter(username="coordinator").update(language="ru")
    form = {
        "name": "Sample",
        "email": "new@example.org",
        "login": "new",
        "affiliation": "-",
        "purpose": "-",
        "accept_policy": 1,
    }
    client.post("/apply/", form | {"supervisor": people.professor.pk}, headers={"Accept-Language": "ja"})
    admission.confirm(AccountRequest.objects.get())
    memberships.request_access(astro, admission.approve(AccountRequest.objects.get(), people.professor), "-")

    assert [bool(re.search("[ぁ-ん]", mail.subject)) for mail in mail_to("new@example.org")] == [True, True]
    assert re.search("[а-я]", mail_to(people.coordinator.email)[0].subject)
    assert mail_to(people.professor.email)[0].subject.isascii()


def test_times_are_in_the_chosen_zone_or_else_the_browsers(login, as_user):
    login.jobs.create(cluster=login.cluster, created_at=datetime(2030, 1, 1, 12, tzinfo=UTC))
    client = as_user(login.user)
    for zone, shown in {"Asia/Tokyo": "21:00:00 JST", "../etc": "12:00:00 UTC"}.items():
        client.cookies["time_zone"] = zone
        assert shown in client.get("/jobs/").text
    client.post("/profile/locale/", {"time_zone": "Europe/Moscow"})
    assert "15:00:00 MSK" in client.get("/jobs/").text
