"""A repeated import says what it changes, and reverses no decision."""

import pytest

from accounts.models import AuditEvent
from clusters.models import Drift
from tests.integration.test_existing import old_account

pytestmark = pytest.mark.several_users

PAGE = "/clusters/sandbox/import/"


def imported(lab):
    return set(lab.cluster.imported.values_list("name", flat=True))


def test_an_account_stays_left_out_until_staff_say_otherwise(lab, people, as_user):
    kept, left_out, staff = old_account(lab), old_account(lab, "astro"), as_user(people.admin)
    lab.run("poll")
    assert f"Left out: {left_out}." in staff.post(PAGE, {"left_out": left_out}, follow=True).text

    newcomer = old_account(lab)
    lab.as_admin(f"sacctmgr -i add user {kept} account=astro")
    assert f'name="let_in" value="{left_out}"' in staff.get(PAGE).text
    report = staff.post(PAGE, follow=True).text
    assert f"Imported: {newcomer}." in report
    assert f"have changed: {kept}." in report
    assert left_out not in imported(lab)

    staff.post(PAGE, {"let_in": left_out})
    assert left_out in imported(lab)
    [(name, (old, new))] = AuditEvent.objects.filter(action="cluster.imported").first().changes.items()
    assert (name, old, new.endswith("astro")) == (left_out, "left out", True)


def test_what_the_releases_import_did_not_take_stays_out(lab, people, as_user):
    taken, not_taken, staff = old_account(lab), old_account(lab), as_user(people.admin)
    lab.cluster.imported.create(name=taken, uid=50000, importer=people.admin)
    AuditEvent.objects.create(actor=people.admin, action="cluster.imported", subject="sandbox", detail=taken)
    for _time in range(2):
        staff.post(PAGE)
        assert imported(lab) & {taken, not_taken} == {taken}


def test_the_page_after_an_import_does_not_offer_to_remove_what_was_imported(lab, people, as_user):
    name, left_out = old_account(lab), old_account(lab)
    lab.as_admin(f"sacctmgr -i add user {name},{left_out} account=astro")
    for stranger in (name, left_out):
        lab.cluster.drift.create(kind=Drift.Kind.EXTRA_ASSOCIATION, name=stranger, place="astro")
    page = as_user(people.admin).post(PAGE, {"left_out": left_out}, follow=True)
    assert [row.name for row in page.context["page"]] == [left_out]
