"""The stand-ins for Prolific and MTurk, with the environment that points the clients at them."""

import pytest

from studyapp.marketplace.server import Records
from tests.marketplace.faults import FaultyMarketplace


@pytest.fixture(scope="session")
def marketplace_server():
    with FaultyMarketplace() as server:
        yield server


@pytest.fixture
def marketplace(marketplace_server, monkeypatch):
    """Empty for each test. A request that breaks a platform's contract fails the test, even if its error is caught."""
    marketplace_server.open(Records())
    marketplace_server.hang_seconds = 2
    for name, value in marketplace_server.environment().items():
        if value is None:
            monkeypatch.delenv(name, raising=False)
        else:
            monkeypatch.setenv(name, value)
    yield marketplace_server
    assert [breach for each in marketplace_server.stand_ins.values() for breach in each.breaches] == []


@pytest.fixture
def mturk(marketplace):
    return marketplace.mturk


@pytest.fixture
def prolific(marketplace):
    return marketplace.prolific
