import atexit
import gc
import os
import re
import shutil
import tempfile

from tests import postgresql

gc.set_threshold(50_000)  # At the default of 700, migrations and collection spend much of their time collecting.
os.environ["PORTAL_DATA_DIR"] = tempfile.mkdtemp(prefix="portal-tests-")
atexit.register(shutil.rmtree, os.environ["PORTAL_DATA_DIR"], ignore_errors=True)
for name in list(os.environ):
    if re.match(r"PORTAL_(?!TEST_|DATA_DIR)|(REDIS|EMAIL|DATABASE)_URL", name):
        del os.environ[name]
if postgresql.IS_WANTED:
    os.environ["DATABASE_URL"] = postgresql.new_database()

from portal.settings import *  # noqa: E402, F403
from portal.settings import DATABASES, PORTAL_DATA_DIR  # noqa: E402

os.environ.pop("DATABASE_URL", None)  # A portal that a test starts has a database of its own.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Or every test client would scan the static files.
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in production: an in-memory database locks differently between threads.
    DATABASES["default"]["TEST"] = {"NAME": str(PORTAL_DATA_DIR / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
