import pytest
from django.db.models import QuerySet

from annotation.models import statements


@pytest.fixture
def no_lock(monkeypatch):
    """For the twins, which show that a race is real."""
    first = statements.first
    monkeypatch.setattr(statements, "first", lambda model, lock=False, **options: first(model, **options))
    monkeypatch.setattr(QuerySet, "select_for_update", lambda rows, **options: rows)
