"""Terminals and sessions of people whose shells and login files are their own."""

import pytest

from tests.integration.test_sessions import started
from tests.integration.test_terminals import opened

pytestmark = pytest.mark.several_users


@pytest.mark.parametrize(("name", "file"), [("uses_tcsh", "cshrc"), ("uses_zsh", "zshrc"), ("execs_zsh", "zshrc")])
def test_they_get_their_own_shell(lab, gateway, name, file):
    login = lab.login_of(name)
    lab.run("catalog")
    for target in (opened(login), started(lab, login, "shell")):
        screen = gateway.connect(target, gateway.sign_in(login.user))
        assert screen.run("echo from $SAMPLE_FROM", f"from {file}")
