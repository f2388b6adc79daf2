import pytest

from portal import environment


def setting(tmp_path, text, read=str):
    (tmp_path / "settings.env").write_text(f"PORTAL_SAMPLE{text}\n")
    return environment.Environment(tmp_path / "settings.env")("PORTAL_SAMPLE", read)


@pytest.mark.parametrize(
    ("text", "value"), [("=  # not yet", ""), (" = a b  # c ", "a b"), ("=a#b", "a#b"), (' = " a #b" # c', " a #b")]
)
def test_a_comment_is_never_the_value(tmp_path, text, value):
    assert setting(tmp_path, text) == value


@pytest.mark.parametrize(
    ("value", "read"),
    [
        ("~no,body/logo.png", environment.picture),
        ("a" * 300, environment.picture),
        ("a/" * 900 + "a", environment.time_zone),
    ],
    ids=["no such home", "long name", "deep zone"],
)
def test_a_path_that_cannot_be_looked_up_is_a_wrong_setting(tmp_path, value, read):
    with pytest.raises(environment.WrongSetting, match="line 1: PORTAL_SAMPLE: expected"):
        setting(tmp_path, f"={value}", read)
