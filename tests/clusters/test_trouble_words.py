from clusters import trouble
from clusters.powers.gate import HasPower
from clusters.shell import NotSent


def test_someone_with_special_rights_is_not_told_that_the_cluster_is_down():
    words = trouble.in_words(HasPower("It may use sudo."))
    assert "needs a key from you" in words
    assert "cannot be reached" not in words


def test_any_other_failure_gives_its_cause():
    assert trouble.in_words(NotSent("refused")) == "The cluster cannot be reached just now: refused"
