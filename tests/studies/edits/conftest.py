import pytest

from tests.studies.edits.live import Live


@pytest.fixture
def live(db, tmp_path, clock):
    """Launch a study of animals on a link. See `Live.edit` for the settings."""
    return lambda **settings: Live(tmp_path, clock, **settings)
