import re

from tests.support import ROOT


def test_no_list_lets_the_browser_restore_its_ticks():
    """After Back, Chromium ticks by position. Where a row has come or gone, that is someone else's box."""
    pages = "".join(path.read_text() for path in (ROOT / "templates").rglob("*.html"))
    boxes = re.findall(r'<input type="checkbox"[^>]* value="\{\{[^>]*>', pages)
    assert boxes
    assert [box for box in boxes if 'autocomplete="off"' not in box] == []
