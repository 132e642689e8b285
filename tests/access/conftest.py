import pytest

from tests.access.lab import furnish


@pytest.fixture
def lab(db, tmp_path):
    return furnish(tmp_path)
