from tests.jobs.conftest import make_job, web_server  # noqa: F401
