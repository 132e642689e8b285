from tests.marketplace.fixtures import marketplace, marketplace_server  # noqa: F401
from tests.routes import platforms  # noqa: F401
