"""A script for `studyapp shell` that makes an account and prints its token."""

ACCOUNT = """
from django.contrib.auth.models import User
from annotation.models import Study
from annotation.core import api_tokens
user = User.objects.create_user("olga", is_staff=True)
user.studies.set(Study.objects.all())
print(api_tokens.issue(user, "test", full_access=True))
"""
