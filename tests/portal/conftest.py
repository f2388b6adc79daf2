from tests.portal.world import world  # noqa: F401
