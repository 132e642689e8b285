from tests.marketplace.fixtures import marketplace, marketplace_server  # noqa: F401
from tests.support.routes import platforms  # noqa: F401
