"""The researcher's console. Importing a subject's module registers its pages."""

from annotation.admin import accounts, items, participants, responses, studies
from annotation.admin.console import site

__all__ = ["accounts", "items", "participants", "responses", "site", "studies"]
