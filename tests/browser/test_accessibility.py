import pytest
from playwright.sync_api import expect

from tests.browser.conftest import press
from tests.browser.test_look import PAGES
from tests.support import ROOT, missing

pytestmark = pytest.mark.lengthy

AXE = ROOT / ".venv/node_modules/axe-core/axe.min.js"
WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]
RUN = """async (runOnly) => {
  document.querySelectorAll("details").forEach((part) => (part.open = !part.matches(".menu")));
  const ending = document.getAnimations().filter((change) => change.effect.getTiming().iterations !== Infinity);
  await Promise.allSettled(ending.map((change) => change.finished));
  const found = await axe.run({ preload: false, runOnly });
  return found.violations.flatMap((rule) => rule.nodes.map((node) => `${rule.id}: ${node.html.slice(0, 150)}`));
}"""
# The markup is the same in both, so on a dark phone only the rules that go by colour or layout are run.
LOOKS = [
    ("light", 1280, WCAG),
    ("dark", 390, ["color-contrast", "link-in-text-block", "scrollable-region-focusable", "button-name", "link-name"]),
]
# For pages whose address is not fixed: where to start, and the link to follow.
BY_LINK = {
    None: [],
    "researcher": [
        ("/jobs/?q=plot", "plot-profiles"),
        ("/jobs/?q=dwarf", "dwarf-galaxy-z0"),
        ("/files/?path=galaxies", ".out"),
        ("/files/?path=sample-files", "analysis.ipynb"),
        ("/files/?path=sample-files", "curve.csv"),
        ("/files/?path=galaxies", "Rename"),
        ("/files/?path=galaxies", "Delete"),
        ("/files/?path=galaxies", "Unpack"),
        ("/files/?path=sample-files", "Share"),
    ],
    "admin": [("/requests/", "Sample Applicant"), ("/queue/", "train-"), ("/people/", "Sample Student")],
}


@pytest.mark.parametrize("who", PAGES)
def test_axe_finds_nothing_light_or_dark(visit, who):
    def look():
        page.wait_for_timeout(150)
        page.evaluate(AXE.read_text())
        for scheme, width, rules in LOOKS:
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            page.set_viewport_size({"width": width, "height": 800})
            found.extend(f"{page.url} {scheme} {violation}" for violation in page.evaluate(RUN, rules))

    if not AXE.exists():
        missing("axe-core is not installed; bin/test installs it")
    page, found = visit(who), []
    # A part that is replaced while axe is reading it would give a false result.
    page.route(
        "**/*", lambda route: route.abort() if route.request.headers.get("hx-trigger") == "live" else route.fallback()
    )
    for path in PAGES[who]:
        page.goto(path)
        look()
    for path, link in BY_LINK[who]:
        page.goto(path)
        page.goto(page.get_by_role("link", name=link, exact=link == "Share").first.evaluate("link => link.href"))
        look()
    if who == "researcher":
        page.goto("/files/?path=galaxies")
        page.get_by_label("Select plots").check()
        for button in ("New", "Copy or move", "Pack"):
            press(page, button)
            look()
            page.keyboard.press("Escape")
    assert not found, "\n".join(found)


def reach(page, name):
    """Presses Tab until the control of that name has the focus, which must show."""
    wanted = (
        page.get_by_role("link", name=name, exact=True)
        .or_(page.get_by_role("button", name=name, exact=True))
        .or_(page.get_by_label(name, exact=True))
    )
    expect(wanted.first).to_be_attached()
    for _press in range(200):
        page.keyboard.press("Tab")
        if wanted.evaluate_all("found => found.includes(document.activeElement)"):
            return page.keyboard
    pytest.fail(f"Tab never reaches {name} on {page.url}")


def test_a_job_is_run_and_a_file_is_made_by_keyboard_alone(visit, demo):
    page = visit()
    page.goto("/")
    reach(page, "Sign in").press("Enter")
    reach(page, "E-mail or username").type("student")
    reach(page, "Password").type(demo.people["student"]["password"] + "\n")
    reach(page, "New job").press("Enter")
    reach(page, "Script").press("Control+End")
    page.keyboard.type("\necho by keyboard; sleep 300")
    reach(page, "Submit job").press("Enter")
    expect(page.locator("#log")).to_contain_text("by keyboard")
    reach(page, "Cancel job").press("Enter")
    expect(page.locator("#job-state")).to_have_text("Cancelled")

    reach(page, "Files").press("Enter")
    reach(page, "Upload files")
    reach(page, "New").press("Enter")
    page.keyboard.type("typed\n")
    expect(page).to_have_url(f"{demo.url}/files/?cluster=sandbox&path=~%2Ftyped")
