import pytest

from tests.access.lab import furnish


@pytest.fixture
def lab(db, tmp_path, settings):
    settings.PUBLIC_URL = "http://127.0.0.1:8000"  # A launch's proposal calls any address that is not loopback.
    return furnish(tmp_path)
