import pytest
from django.db.models import QuerySet


@pytest.fixture
def no_lock(monkeypatch):
    """For the twins, which show that a race is real."""
    monkeypatch.setattr(QuerySet, "select_for_update", lambda rows, **options: rows)
