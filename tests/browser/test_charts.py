"""On the demo's page of components, whose charts always have the same data."""

from playwright.sync_api import expect

from tests.browser.conftest import press
from tests.browser.test_accessibility import AXE, RUN, WCAG

PAGE = "/demo/components/"
# The axes are drawn on a canvas, so this notes what is written there.
WATCH = """
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
    (this.canvas.labels ??= []).push(text);
    fillText.call(this, text, ...place);
  };
"""
HAS_COLOUR = """(chart) => {
  const canvas = chart.querySelector("canvas");
  const wanted = getComputedStyle(chart.querySelector(".chart-key")).color;
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  for (let at = 0; at < data.length; at += 4) if (`rgb(${data.slice(at, at + 3).join(", ")})` === wanted) return true;
  return false;
}"""
REFRESH = """async (chart) => {
  let isDestroyed = false;
  chart.plot.hooks.destroy = [() => (isDestroyed = true)];
  await htmx.ajax("GET", location.href, { target: chart, select: `#${chart.id}`, swap: "outerHTML" });
  return isDestroyed;
}"""


def labels(chart):
    expect(chart.locator("canvas")).to_be_visible()
    return set(chart.locator("canvas").evaluate("canvas => canvas.labels"))


def test_a_chart_has_axes_values_under_the_pointer_and_a_table(visit, demo):
    page = visit(has_touch=True, timezone_id="America/New_York", viewport={"width": 1280, "height": 800})
    page.add_init_script(WATCH)
    page.goto("/sign-in/")
    assert not page.evaluate("performance.getEntries().some(({ name }) => /uplot|chart/.test(name))")
    # As if chosen on the profile: the server's zone counts, and not the browser's.
    page.route("**/zone.js", lambda route: route.fulfill(content_type="text/javascript"))
    page.context.add_cookies([{"name": "time_zone", "value": "Asia/Tokyo", "url": demo.url}])
    page.goto(PAGE)
    bars, lines = page.locator("#sample-bars"), page.locator("#sample-lines")
    assert {"0", "100", "Mar 1"} <= labels(bars)
    assert {"0", "80", "21:00", "23:00", "Mar 1"} <= labels(lines)

    bars.locator(".u-over").hover(position={"x": 5, "y": 50})
    expect(bars.locator(".chart-pointed")).to_have_text("March 1, 2026Core-hoursbatch57gpu11Others5Total73")
    expect(bars.locator(".chart-pointed")).to_be_visible()
    page.mouse.move(0, 0)
    expect(bars.locator(".chart-pointed")).to_be_hidden()

    lines.locator("summary").press("Enter")
    expect(lines.get_by_role("row", name="22:00").get_by_role("cell")).to_have_text(["21.4", "No data"])
    assert lines.evaluate(REFRESH)
    expect(lines.locator("canvas")).to_have_count(1)
    expect(lines.get_by_role("table")).to_be_visible()

    page.evaluate(AXE.read_text())
    assert bars.evaluate(HAS_COLOUR)
    assert page.evaluate(RUN, WCAG) == []
    press(page, "Switch between light and dark")
    assert bars.evaluate(HAS_COLOUR)

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate(RUN, WCAG) == []
    lines.locator(".u-over").tap()
    expect(lines.locator(".chart-pointed")).to_have_text("March 1, 2026 22:00%gpu 021.4gpu 1No data")
    expect(lines.locator(".chart-pointed")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert lines.locator(".chart-values").evaluate("box => box.scrollWidth <= box.clientWidth")
