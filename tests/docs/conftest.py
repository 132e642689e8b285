from tests.marketplace.fixtures import marketplace, marketplace_server  # noqa: F401
