from tests.marketplace.fixtures import marketplace, marketplace_server, prolific  # noqa: F401
