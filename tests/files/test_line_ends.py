import pytest
from hypothesis import given
from hypothesis import strategies as st

from files.line_ends import BOM, as_in, for_unix


@pytest.mark.parametrize(
    ("original", "typed", "saved"),
    [
        ("a\r\nb\nc", "a\nB\nc", "a\r\nB\nc"),
        ("a\r\nb\nc\r\n", "new\nb\nc\nmore\n", "new\r\nb\nc\r\nmore\r\n"),
        ("a\nb\r\nc\nd\r\n", "d\nb\n", "d\r\nb\r\n"),
        ("a\n\r\n\nb\n\r\nc\n", "A\n\n\nB\n\nC\n", "A\n\r\n\nB\n\r\nC\n"),
        ("1%\r2%\r3%\r4%\ndone\n", "note\n1%\n2%\n3%\n4%\ndone\n", "note\n1%\r2%\r3%\r4%\ndone\n"),
        ("a\rb\r", "a\nb\nc\n", "a\rb\rc\r"),
        (f"{BOM}a\r\n", "b\na\n", f"{BOM}b\r\na\r\n"),
        ("a\r\nb", "a\nb\nc", "a\r\nb\r\nc"),
        ("a\x0cb\u2028c\r\n", "a\x0cb\u2028C\n", "a\x0cb\u2028C\r\n"),
        ("", "a\nb\n", "a\nb\n"),
    ],
)
def test_lines_end_as_they_did(original, typed, saved):
    assert as_in(original, typed.replace("\n", "\r\n")) == saved


@given(st.text("ab\r\n"), st.text("ab\r\n"), st.sampled_from(["", BOM]))
def test_typing_changes_only_the_bytes_that_were_typed(before, after, mark):
    assert as_in(mark + before, for_unix(before)) == mark + before
    assert as_in(f"{mark}{before}x{after}", for_unix(f"{before}xy{after}")) == f"{mark}{before}xy{after}"
