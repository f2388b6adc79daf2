"""The demo's sample files, and others that try to act."""

from playwright.sync_api import expect

from tests.browser.conftest import edited, fill, press

# Each would call the portal under another name, which counts as another host.
ACTIVE = r"""
mkdir active; cd active
cat >a.svg <<END
<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"><image href="$1/svg"/></svg>
END
echo "![ours](a.svg) ![theirs]($1/a.png) <img src=x onerror=alert(1)><p hx-get=/called hx-trigger=load>end" >a.md
cat >a.pdf <<END
%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R/OpenAction<</S/JavaScript/JS(app.alert(1);app.launchURL("$1/pdf"))>>>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 99]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/Z<</Type/Font/Subtype/Type1/BaseFont/ZapfDingbats>>>>>>>>
endobj
4 0 obj <</Length 51>> stream
BT /F 20 Tf 9 50 Td (Only words) Tj /Z 9 Tf (l) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
END
echo junk | tee bad.pdf bad.png; echo first >log
"""
HAS_INK = """(canvas) => canvas.width > 0 &&
  new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)
    .some((pixel) => pixel && pixel !== 0xffffffff)"""


def test_each_kind_of_file_is_shown_and_none_acts(visit, demo):
    def on_cluster(program):
        demo.sandbox.run("researcher", "bash", "-c", program, "-", demo.url.replace("127.0.0.1", "other.localhost"))

    def is_drawn(picture):
        picture.scroll_into_view_if_needed()
        return picture.evaluate("(picture) => picture.decode().then(() => picture.naturalWidth > 0)")

    page, asked = visit("researcher"), []
    page.context.on("request", lambda request: asked.append(request.url))
    page.goto("/files/?path=sample-files/README.md")
    assert is_drawn(page.get_by_alt_text("The sample curve"))
    page.get_by_role("link", name="curve.xlsx").click()
    expect(page.get_by_role("columnheader", name="speed_km_s")).to_be_visible()
    page.goto("/files/?path=sample-files/analysis.ipynb")
    assert is_drawn(page.locator(".part-picture img"))
    expect(page.locator(".part-error .ansi-red")).to_have_text("KeyError")
    page.get_by_role("link", name="Edit", exact=True).click()
    assert '"nbformat"' in edited(page).input_value()

    on_cluster(ACTIVE)
    page.goto("/files/?path=active/a.md")
    assert is_drawn(page.get_by_alt_text("ours"))
    expect(page.get_by_text("Some pictures are not shown")).to_be_visible()
    page.goto("/files/?path=active/a.pdf")
    expect(page.locator("canvas")).to_contain_text("Only words")
    assert page.locator("canvas").evaluate(HAS_INK)
    for name, words in {"bad.pdf": "This PDF could not be read", "bad.png": "could not be drawn"}.items():
        page.goto(f"/files/?path=active/{name}")
        expect(page.get_by_text(words)).to_be_visible()

    page.goto("/files/?path=active/log")
    page.get_by_role("link", name="Follow", exact=True).click()
    expect(page.locator("#log")).to_have_text("first")
    on_cluster("echo second >>active/log")
    expect(page.locator("#log")).to_have_text("first second")
    on_cluster("seq 999 >>active/log")
    page.reload()
    expect(page.locator("#log")).to_contain_text("999")
    expect(page.locator(".htmx-settling")).to_have_count(0)
    assert page.locator("#log").evaluate("(log) => log.scrollHeight - log.scrollTop - log.clientHeight") < 4
    on_cluster("rm -r active")
    expect(page.locator("#log")).to_contain_text("does not exist")

    page.goto("/files/?path=sample-files/count.sh")
    fill(page, {"Text": "unsaved"})
    press(page, "Submit this script")
    expect(page.get_by_text("Save your changes first")).to_be_visible()
    assert [url for url in asked if not url.startswith((demo.url, "data:", "blob:")) or "called" in url] == []
