"""The throw-away servers themselves: were the wrapper to fail quietly, the race tests would only skip."""

import subprocess
import sys

import redis

from tests.support.needs import ROOT
from tests.support.servers import postgresql_programs

REPORT_AND_FAIL = """
import os, psycopg2
print(psycopg2.connect(os.environ["DATABASE_URL"]).info.host)
raise SystemExit(7)
"""


def test_a_wrapped_command_gets_a_postgresql_and_keeps_its_exit_status():
    postgresql_programs()
    command = [sys.executable, "-m", "tests.support.servers", sys.executable, "-c", REPORT_AND_FAIL]

    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)

    assert (done.stdout, done.returncode) == ("127.0.0.1\n", 7), done.stderr


def test_a_test_gets_an_empty_redis(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        assert (client.incr("visits"), client.dbsize()) == (1, 1)
