"""The researcher's console. Importing a subject's module registers its pages."""

from annotation.admin import studies
from annotation.authoring.admin import drafts
from annotation.core.admin import accounts
from annotation.core.admin.site import site
from annotation.rationales.admin import feedback
from annotation.results.admin import items, participants, responses

__all__ = ["accounts", "drafts", "feedback", "items", "participants", "responses", "site", "studies"]
