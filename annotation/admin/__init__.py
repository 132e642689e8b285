"""Assembles the researcher's console from each feature's `admin` package."""

from annotation import features
from annotation.admin import studies, study_actions
from annotation.core.admin.site import site

__all__ = ["site", "studies", "study_actions"]

features.load("admin")
