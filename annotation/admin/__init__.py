"""The researcher's console. Importing a subject's module registers its pages."""

from annotation.admin import accounts, drafts, feedback, items, participants, responses, studies
from annotation.admin.console import site

__all__ = ["accounts", "drafts", "feedback", "items", "participants", "responses", "site", "studies"]
