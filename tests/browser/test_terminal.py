import pytest
from playwright.sync_api import expect

from tests.browser.conftest import choose, press

# For its first seconds, nothing that the page sends arrives.
SLOW_NETWORK = """const send = WebSocket.prototype.send;
const stall = new Promise((over) => setTimeout(over, 8000));
WebSocket.prototype.send = function (message) { stall.then(() => send.call(this, message)); };"""
COLOUR = r"word => getComputedStyle(word).color.match(/\d+/g).map(Number)"


def rows(page):
    return page.locator(".xterm-rows")


def run(page, command, shows):
    expect(rows(page)).to_contain_text("@")  # The prompt.
    page.keyboard.insert_text(command)
    page.keyboard.press("Enter")
    expect(rows(page)).to_contain_text(shows)


def scroll_back_to(page, words):
    rows(page).hover(force=True)
    for _turn in range(30):
        page.mouse.wheel(0, -500)
    expect(rows(page)).to_contain_text(words)
    page.keyboard.press("Escape")
    expect(rows(page)).not_to_contain_text(words)


def test_it_takes_typing_and_survives_a_reload_a_lost_gateway_and_back(visit, demo):
    page = visit("researcher", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="Terminal", exact=True).click()
    run(page, r"echo first-$((6 * 7)); seq 60; printf '\e[31mr%s\e[0m %s\n' ed Жä日本", "red Жä日本")
    red, green, _blue = rows(page).get_by_text("red", exact=True).evaluate(COLOUR)
    assert red > 2 * green
    address = page.url

    page.reload()
    expect(rows(page)).to_contain_text("red Жä日本")
    scroll_back_to(page, "first-42")
    demo.child("portal.process.gateway").kill()
    expect(page.get_by_text("The connection was lost")).to_be_visible()
    expect(page.locator("#connection")).to_be_hidden()
    scroll_back_to(page, "first-42")

    run(page, r"clear; printf '_%s_\n\n' _", "___")
    lines = rows(page).locator("> div")
    expect(lines.first).to_have_text("___")
    assert lines.first.screenshot() != lines.nth(1).screenshot(), "The underscores are cut off."

    run(page, "clear; top", "load average")
    page.keyboard.press("Control+C")
    page.evaluate("navigator.clipboard.writeText('clear; echo pasted-$((2 + 3))')")
    page.keyboard.press("Control+Shift+V")
    page.keyboard.press("Enter")
    expect(rows(page)).to_contain_text("pasted-5")
    box = rows(page).bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 8, steps=5)
    page.mouse.up()
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").strip() == "pasted-5"

    run(page, f"clear; wide=$(tput cols); echo {demo.url}/policy/ $((6 * 7))", "/policy/ 42")
    for y in (100, 8):  # A link is looked for as the pointer enters its line.
        page.mouse.move(box["x"] + 30, box["y"] + y)
    expect(page.locator(".xterm-cursor-pointer")).to_be_attached()
    with page.context.expect_page() as opened:
        page.mouse.click(box["x"] + 30, box["y"] + 8)
    expect(opened.value).to_have_url(f"{demo.url}/policy/")
    page.set_viewport_size({"width": 700, "height": 600})
    run(page, "until [ $(tput cols) -lt $wide ]; do sleep 0.1; done; echo narrow$((1 + 1))", "narrow2")

    page.go_back()
    assert page.url == f"{demo.url}/"
    page.goto("/terminal/")
    assert page.url == address
    run(page, "exit", "[exited]")
    expect(page.get_by_text("Its shell has ended")).to_be_visible()


@pytest.mark.several_users
def test_it_opens_in_a_folder_on_a_slow_network_and_closes_on_signing_out(visit, demo):
    page = visit("student")
    page.add_init_script(SLOW_NETWORK)
    page.goto("/files/?path=/tmp")
    choose(page, "Open a terminal here")
    run(page, "echo $(whoami) in $PWD", "student in /tmp")

    page.route("**/terminals/*/", lambda route: route.abort())  # So that only the gateway can notice.
    other_tab = page.context.new_page()
    other_tab.goto("/")
    press(other_tab, "Sign out")
    expect(page.get_by_text("The connection was lost")).to_be_visible()
