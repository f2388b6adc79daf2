import itertools
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.auth import passwords
from accounts.models import Logo, Site
from portal.branding import colours, logos
from portal.ops.retention import forget_old_rows
from tests.portal.site.conftest import picture
from tests.support import ROOT, mail_to

SVG = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">%s</svg>'
TOKENS = (ROOT / "portal/static/portal/tokens.css").read_text()


def upload(content):
    return SimpleUploadedFile("logo.png", content, "image/png")


def logo_on(page):
    return re.search(r'class="brand".*?src="([^"]+)"', page.text)[1]


def light_and_dark(name, stylesheet):
    return re.search(rf"--{name}: light-dark\((#\w+), (#\w+)\)", stylesheet).groups()


def test_the_console_comes_before_the_settings_which_return_when_it_is_emptied(open_page, settings, client, people):
    settings.PORTAL_SITE_NAME, settings.PORTAL_LOGO = "From the settings", ROOT / "docs/home.png"
    open_page().send(name="Our centre", accent="#AA0033", upload=upload(picture("JPEG")))
    page = client.get("/sign-in/")
    assert ("Our centre" in page.text, "From the settings" in page.text) == (True, False)
    assert 'href="/accent/aa0033.css"' in page.text
    logo = client.get(logo_on(page))
    assert (logo["Content-Type"], logo.content) == ("image/jpeg", picture("JPEG"))
    passwords.send_password_link(people.student.email)
    assert "-- \nOur centre\n" in mail_to(people.student.email)[0].body

    open_page().send(name="", accent="", removes_logo="on")
    page = client.get("/sign-in/")
    assert ("From the settings" in page.text, "/accent/" in page.text) == (True, False)
    assert client.get(logo_on(page)).getvalue() == settings.PORTAL_LOGO.read_bytes()


def test_a_preview_changes_only_its_own_page_and_keeps_the_upload(open_page, client):
    page = open_page().send(name="Draft", accent="#008800", upload=upload(picture()), preview=1)
    assert ("Draft" in page.preview, "/accent/008800.css" in page.text) == (True, True)
    assert client.get(logo_on(page)).content == picture()
    assert not Site.objects.exists()
    page.send()
    assert client.get("/logo").content == picture()


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        (b"just text", "not a picture"),
        (picture()[:60], "not a picture"),
        (picture("GIF"), "not a picture"),
        (b"<html><body/></html>", "not a picture"),
        (b'<!DOCTYPE svg [<!ENTITY a "b">]>' + SVG % b"&a;", "not a picture"),
        (picture() + bytes(logos.MAX_BYTES), "at most 512 KiB."),
        (picture(size=(5000, 1)), "4096 pixels"),
        (SVG % b"<script>alert(1)</script>", "holds a script"),
        (SVG % b'<g onload="alert(1)"/>', "holds a script"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_logo_that_is_no_picture_is_refused_and_the_rest_is_kept(open_page, content, answer):
    page = open_page().send(name="Typed", upload=upload(content))
    assert answer in re.search(r'class="errorlist".*?</ul>', page.text)[0]
    assert (page.values["name"], Site.objects.exists(), Logo.objects.exists()) == ("Typed", False, False)


def test_a_drawing_is_served_so_that_nothing_in_it_can_run(client, db):
    Site.objects.create(logo=logos.keep(SVG % b'<a href="javascript:alert(1)"/>'))
    logo = client.get("/logo")
    assert (logo["Content-Type"], logo["X-Content-Type-Options"]) == ("image/svg+xml", "nosniff")
    assert {"default-src 'none'", "sandbox"} <= set(logo["Content-Security-Policy"].split("; "))


def test_a_logo_that_was_never_chosen_is_forgotten(db):
    Site.objects.create(logo=logos.keep(picture()))
    logos.keep(picture(colour="blue"))
    Logo.objects.update(kept_at=timezone.now() - timezone.timedelta(days=31))
    forget_old_rows()
    assert Logo.objects.get().name == Site.current().logo


def test_any_accent_can_be_read_on_every_background():
    backgrounds = [light_and_dark(name, TOKENS) for name in ("page", "surface", "sunken")]
    for channels in itertools.product((0, 0x55, 0x80, 0xC0, 0xFF), repeat=3):
        stylesheet = colours.stylesheet("#" + bytes(channels).hex())
        texts, fills = light_and_dark("accent", stylesheet), light_and_dark("accent-fill", stylesheet)
        for theme, behind in itertools.product((0, 1), backgrounds):
            assert colours.contrast(texts[theme], behind[theme]) >= 5.4, stylesheet
            assert colours.contrast(fills[theme], behind[theme]) >= 3, stylesheet
            assert colours.contrast(fills[theme], "#ffffff") >= 4.5, stylesheet


def test_contrast_is_measured_as_wcag_does_and_a_readable_colour_is_left_alone(client, db):
    assert [round(colours.contrast(grey, "#ffffff"), 2) for grey in ("#000000", "#767676")] == [21, 4.54]
    answer = client.get("/accent/7a0019.css")
    assert (answer["Content-Type"], light_and_dark("accent", answer.text)[0]) == ("text/css", "#7a0019")


def test_a_page_reads_the_site_once_and_a_refresh_not_at_all(login, as_user):
    def reads(**headers):
        with CaptureQueriesContext(connection) as made:
            assert client.get("/queue/", headers=headers).status_code == 200
        return sum("accounts_site" in query["sql"] or "accounts_logo" in query["sql"] for query in made)

    Site.objects.create(name="Ours", accent="#008800", logo=logos.keep(picture()), usage_policy="Be kind.")
    client = as_user(login.user)
    assert (reads(), reads(hx_request="true")) == (1, 0)


def test_the_footer_leads_to_the_usage_policy_unless_a_setting_names_another(people, as_user, client, settings):
    Site.objects.create(usage_policy="Be <kind>. See https://example.org/rules")
    assert 'href="/policy/"' in as_user(people.student).get("/profile/").text
    assert 'Be &lt;kind&gt;. See <a href="https://example.org/rules"' in client.get("/policy/").text
    settings.PORTAL_POLICY_URL = "https://example.org/policy"
    assert 'href="https://example.org/policy"' in client.get("/").text
