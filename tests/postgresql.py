"""One PostgreSQL server, started on first use and stopped with the tests."""

import atexit
import functools
import os

from tests.fixtures.postgresql import PostgreSQL

IS_WANTED = bool(os.environ.get("PORTAL_TEST_POSTGRESQL"))


def new_database():
    return _server().new_database()


def own_database():
    """The settings that put another portal on the kind of database that the tests are using."""
    return {"DATABASE_URL": new_database()} if IS_WANTED else {}


@functools.cache
def _server():
    atexit.register((server := PostgreSQL()).remove)
    return server
