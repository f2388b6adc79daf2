from playwright.sync_api import expect


def test_an_unchanged_queue_keeps_its_page_and_gets_its_new_age(visit):
    page = visit("student")
    page.clock.install()
    page.goto("/queue/?q=nothing-of-this-name")
    first = page.locator("#age time").get_attribute("datetime")
    statuses = []
    page.on("response", lambda response: statuses.append(response.status))

    for _refresh in range(40):
        with page.expect_response("**/queue/**"):
            page.clock.fast_forward(5000)
        page.wait_for_timeout(500)
        if statuses[-1] == 200:  # Another test's job came or went.
            first = page.locator("#age time").get_attribute("datetime")
        elif page.locator("#age time").get_attribute("datetime") != first:
            break
    else:
        raise AssertionError(f"No 304 brought a new age: {statuses}")
    assert statuses[-1] == 304
    expect(page.locator("#age")).to_contain_text("ago")
    expect(page.locator("#live")).to_contain_text("No job in the queue matches.")
