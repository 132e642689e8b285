from tests.admin.conftest import console, owner  # noqa: F401
from tests.marketplace.fixtures import marketplace, marketplace_server  # noqa: F401
from tests.rationales.loop.conftest import folder, model, study  # noqa: F401
from tests.support.routes import on_mturk, on_prolific, platforms, route  # noqa: F401
