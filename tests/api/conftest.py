import pytest

from tests.access.conftest import lab  # noqa: F401
from tests.access.lab import with_token
from tests.marketplace.fixtures import marketplace, marketplace_server  # noqa: F401


@pytest.fixture
def api(lab):  # noqa: F811
    return with_token(lab.owner)
