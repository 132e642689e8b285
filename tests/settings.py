"""The product's settings, on a data directory of their own. DATABASE_URL picks PostgreSQL, as it does for users."""

import atexit
import gc
import os
import shutil
import tempfile

os.environ["STUDYAPP_DATA_DIR"] = tempfile.mkdtemp(prefix="studyapp-tests-")
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["OMP_NUM_THREADS"] = "1"  # The tests already run on every core.
os.environ.pop("STUDYAPP_PUBLIC_URL", None)
os.environ.pop("REDIS_URL", None)
gc.set_threshold(20_000, 20, 100)  # The tests hold every library at once, so each collection visits a large heap.
atexit.register(shutil.rmtree, os.environ["STUDYAPP_DATA_DIR"], ignore_errors=True)

from studyapp.settings import *  # noqa: E402, F403
from studyapp.settings import DATA_DIR, DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file and not memory, so that threads contend for it as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += ";PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
