import pytest

from tests.marketplace.fixtures import marketplace, marketplace_server  # noqa: F401
from tests.support.routes import platforms  # noqa: F401
from tests.waves.pair import Pair


@pytest.fixture
def pair(db, tmp_path):
    return Pair(tmp_path)
