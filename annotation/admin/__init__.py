"""Assembles the researcher's console from each feature's `admin` package."""

from annotation import features
from annotation.admin import studies
from annotation.core.admin.site import site

__all__ = ["site", "studies"]

features.load("admin")
