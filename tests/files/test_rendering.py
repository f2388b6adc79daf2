import json
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from django.core.exceptions import ValidationError

from files.paths import RemotePath
from files.previews import rendering
from files.previews.renderer import MAX_TEXT_CHARACTERS, notebooks
from files.previews.renderer.markup import Markup

PLACE = RemotePath(SimpleNamespace(cluster=SimpleNamespace(slug="lab")), "/h", "/h/my work/it")
ACTIVE = """
<script>alert(1)</script><style>@import "//example.org/a"</style><link rel=stylesheet href=//example.org/b>
<p id=confirm class=toast style="position:fixed" onclick=alert(1) hx-post=/sign-out/ data-hx-trigger=load>text</p>
<form action=/sign-out/><button>Go</button></form><iframe src=/></iframe><meta http-equiv=refresh content=0>
<svg><a href=javascript:alert(1)>x</a></svg><base href=//example.org><video poster=//example.org/c.png></video>
<a href=" javascript:alert(1)">a</a><a href="data:text/html,x">b</a><a href=//example.org>c</a><a href="//[">d</a>
<img src=https://example.org/d.png srcset="//example.org/e.png 2x"><img src=//example.org/f.png><img src=/sign-out/>
<img src="data:text/html,x"><img src=big.tar>
"""


def attributes_in(html):
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update({tag, *(name for name, _value in attributes)})
    parser.feed(html)
    return found


def blocks(*outputs, **cell):
    notebook = {"cells": [{"cell_type": "code", "source": ["x = ", "'<b>'"], "outputs": outputs} | cell]}
    return [(block.kind, block.html) for block in notebooks.blocks_of(notebook, Markup("/page?", {}))]


def shown(data):
    return {"output_type": "display_data", "data": data}


def test_html_keeps_nothing_that_acts_or_fetches():
    rendered = rendering.render_markdown(PLACE, ACTIVE.encode())
    for html in (rendered["blocks"][0]["html"], blocks(shown({"text/html": ACTIVE}))[1][1]):
        assert (attributes_in(html), "alert" in html) == ({"p", "a", "rel", "img", "loading"}, False)
    assert rendered["lacks_pictures"]


def test_markdown_leads_to_its_neighbours():
    text = "\ufeff# Olá\r\n[a](../b%20c.md#top) ![](x&y.PNG) ![](d.svg) <https://example.org>\r\n\r\n|n|\r\n|-:|\r\n|1|"
    html = rendering.render_markdown(PLACE, text.encode())["blocks"][0]["html"].replace("&amp;", "&")
    here = "cluster=lab&path=~%2Fmy+work%2F"
    for part in (
        "<h1>Olá</h1>",
        f'href="/files/?{here}..%2Fb%20c.md"',
        f'src="/files/download/?shown&{here}x%26y.PNG"',
        f'src="/files/download/?shown&{here}d.svg"',
        'href="https://example.org" rel="noopener noreferrer nofollow"',
        '<td align="right">1</td>',
    ):
        assert part in html


def test_each_kind_of_output_is_shown():
    progress = [{"output_type": "stream", "name": "stderr", "text": text} for text in ("\r 1%", ["\r100%", "\n"])]
    code, *outputs = blocks(
        *progress,
        {"output_type": "error", "traceback": ["\x1b[0;31mKeyError\x1b[0m: <a>", "\x1b[38;5;31mplain\x1b[K\ud800"]},
        shown({"image/png": "AA\nAA\n", "text/plain": '"><b>'}),
        shown({"image/svg+xml": ["<svg", "/>"]}),
        shown({"text/html": "<style>td{}</style><table class=df><tr><td>1</td></tr></table>", "text/plain": "1"}),
        shown({"text/html": "<div><script>plot()</script></div>", "text/plain": "<Figure>"}),
        shown({"application/javascript": "plot()"}),
    )
    assert ("<b>" in code[1], "code-s" in code[1]) == (False, True)
    assert outputs == [
        ("stderr", "100%\n"),
        ("error", '<span class="ansi-red">KeyError</span>: &lt;a&gt;\nplain?'),
        ("picture", '<img src="data:image/png;base64,AAAA" alt="&quot;&gt;&lt;b&gt;">'),
        ("picture", '<img src="data:image/svg+xml;base64,PHN2Zy8+" alt="">'),
        ("html", "<table><tbody><tr><td>1</td></tr></tbody></table>"),
        ("output", "&lt;Figure&gt;"),
        ("interactive", ""),
    ]
    pasted = blocks(
        cell_type="markdown", source="![](attachment:a%20b.png)", attachments={"a b.png": {"image/png": "AA"}}
    )
    assert 'src="data:image/png;base64,AA"' in pasted[0][1]
    long = blocks({"output_type": "stream", "text": f"first{'-' * 10**6}last"})[1][1]
    assert (long[:5], long[-4:], len(long) < MAX_TEXT_CHARACTERS + 10) == ("first", "last", True)


@pytest.mark.parametrize("data", [b'{"cells": [{"cell_', b"[" * 100_000, b'{"cells": [7]}'], ids=range(3))
def test_a_damaged_notebook_says_so(data):
    with pytest.raises(ValidationError, match="damaged"):
        rendering.render_notebook(PLACE, data)


def test_a_long_notebook_is_cut_short_and_a_bomb_is_stopped():
    cells = [{"cell_type": "raw", "source": "x"}] * 3000
    assert rendering.render_notebook(PLACE, json.dumps({"cells": cells}).encode())["is_cut_short"]
    with pytest.raises(ValidationError, match="too much time or memory"):
        rendering.render_markdown(PLACE, f"[a]: http://{'x' * 200_000}\n\n{'[a] ' * 5000}".encode())
