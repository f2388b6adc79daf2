"""The main flows' tests, on the site with history. To run another on both profiles, import it and its own fixtures."""

# ruff: noqa: F401
import pytest

from tests.integration.test_ends import member, test_suspension_shuts_every_door_spares_the_job_and_is_wholly_undone
from tests.integration.test_jobs import (
    test_a_job_runs_as_its_owner_from_its_folder_as_from_a_login_shell,
    test_an_array_fails_if_a_member_does_and_each_has_its_output,
    test_cancelling,
)
from tests.integration.test_project_access import join, test_revocation_blocks_at_once_and_deletes_after_the_last_job
from tests.integration.test_provisioning import test_the_unix_account_comes_before_the_association_and_both_are_proven
from tests.integration.test_sessions import test_an_app_runs_in_its_folder_and_environment_and_leaves_nothing
from tests.integration.test_terminals import test_it_enters_a_running_job_and_ends_with_it

pytestmark = pytest.mark.several_users
