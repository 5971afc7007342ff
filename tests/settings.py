# ruff: noqa: E402
import atexit
import os
import shutil
import tempfile

os.environ["LIT_DATA_DIR"] = tempfile.mkdtemp(prefix="lit-test-")
atexit.register(shutil.rmtree, os.environ["LIT_DATA_DIR"], ignore_errors=True)
os.environ.pop("REDIS_URL", None)
os.environ.pop("LIT_S3_BUCKET", None)
os.environ["DATABASE_URL"] = os.environ.get("LIT_TEST_DATABASE_URL", "")
# Playwright keeps an event loop running in the test's thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from lit.settings import *  # noqa: F403
from lit.settings import DATA_DIR, DATABASES

if not os.environ.pop("DATABASE_URL"):
    # A file, unlike the default database in memory, lets threads have connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0
CELERY_BROKER_URL = "memory://"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
# Tables come straight from the models, which is quicker, and lets them be emptied between tests: the migrations'
# triggers would refuse that. Tests on a real server run the migrations.
MIGRATION_MODULES = dict.fromkeys(["tracking", "auth", "contenttypes", "sessions", "axes"])
