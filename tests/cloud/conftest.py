"""One cloud for these tests, in which each of the two kinds may run three machines. See docs/test-sites.md."""

import html
import re

import pytest
from django.utils.html import strip_tags

from portal.sandbox.layout import Profile
from tests.integration.conftest import (
    lab,  # noqa: F401
    lab_class,  # noqa: F401
    member,  # noqa: F401
    running_sandbox,
)


@pytest.fixture(scope="package")
def sandbox(tmp_path_factory):
    with running_sandbox(tmp_path_factory.mktemp("cloud"), profile=Profile.CLOUD) as sandbox:
        yield sandbox


@pytest.fixture
def page(lab, member, as_user):  # noqa: F811
    """The words of a page, as the member reads it."""
    lab.pause = 1  # Slurm's own timers set the pace here.
    client = as_user(member.user)

    def words(url):
        response = client.get(url)
        assert response.status_code == 200
        return re.sub(r"\s+", " ", html.unescape(strip_tags(response.text)))

    return words
