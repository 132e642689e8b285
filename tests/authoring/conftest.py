from tests.admin.conftest import console, owner  # noqa: F401
