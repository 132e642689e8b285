import pytest
from django.contrib.auth.models import User
from django.test import Client


@pytest.fixture
def owner(db):
    """A member of staff with no Django permissions."""
    return User.objects.create_user("olga", is_staff=True)


@pytest.fixture
def console(owner):
    client = Client()
    client.force_login(owner)
    return client
