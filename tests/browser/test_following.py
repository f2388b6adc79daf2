import re
import shlex

from playwright.sync_api import expect

from tests.browser.conftest import edited, fill, press, submit
from tests.support import eventually

# A stand-in that shows how it was started, and serves an empty folder.
JUPYTER = """mkdir -p bin empty; cat >bin/jupyter <<'END'; chmod +x bin/jupyter
#!/bin/sh
echo "$* has ${#JUPYTER_TOKEN}"
exec python3 -m http.server -d empty -b "${3#--ip=}" "${4#--port=}"
END"""


def test_output_grows_in_place_and_ticked_jobs_are_cancelled(visit, demo):
    page = visit("student")
    submit(
        page,
        "grows",
        r"printf 'one\n10%%'; until [ -e go ]; do sleep 0.2; done; printf '\r\e[1m99%%\ntwo\n'; sleep 300",
    )
    expect(page.locator("#log")).to_have_text("one 10%")
    page.locator("#log").evaluate("log => log.isOriginal = true")
    demo.sandbox.run("student", "touch", "go")
    expect(page.locator("#log")).to_have_text("one 99% two")
    assert page.locator("#log").evaluate("log => log.isOriginal")

    page.goto("/jobs/?q=grows")
    page.get_by_role("checkbox", name="grows").check()
    with page.expect_response(re.compile("q=grows")):
        pass  # A refresh, which must keep the tick.
    press(page, "Cancel selected")
    expect(page.locator("tr", has_text="grows")).to_contain_text("Cancelled")


def test_a_size_is_reserved_entered_and_released(visit, demo):
    page = visit("student")
    page.get_by_role("link", name="Apps").click()
    page.get_by_role("link", name="your own SSH client").click()
    page.get_by_label("t4_1").check()
    press(page, "Start an interactive job")

    command = shlex.split(page.locator("#enter").inner_text())
    inside = demo.sandbox.run(
        "student", *(word for word in command if word != "--pty"), stdin="echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES"
    )
    assert re.search(r"gpu02 \d", inside.stdout)
    eventually(lambda: demo.link_mailed("student@example.org", "is ready") == page.url)
    press(page, "End session")
    expect(page.locator("#job-state")).to_have_text("Cancelled")


def test_jupyterlab_gets_its_token_by_no_command_line(visit, demo):
    demo.sandbox.run("student", "bash", "-c", JUPYTER)
    page = visit("student")
    page.goto("/interactive/")
    press(page, "JupyterLab…")
    script = edited(page).input_value()
    fill(page, {"Script": script.replace("command -v", "PATH=~/bin:$PATH\ncommand -v")})
    press(page, "Submit job")

    token = page.get_by_role("link", name="Open the session").get_attribute("href").partition("token=")[2]
    expect(page.locator("#tunnel")).to_have_text(re.compile(r"ssh -N -L (\d+):[\w.-]+:\1 -p \d+ \w+@127"))
    expect(page.locator("#log")).to_contain_text(f"--port-retries=0 has {len(token)}")
    assert token not in demo.sandbox.run("student", "ps", "-eww", "-o", "args").stdout
    press(page, "End session")
    expect(page.locator("#job-state")).to_have_text("Cancelled")
