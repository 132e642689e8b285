from tests.marketplace.fixtures import marketplace, marketplace_server, mturk, prolific  # noqa: F401
