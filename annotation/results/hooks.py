"""Applies the exclusion rules again after an edit, since new rules or keys can change who is usable."""

from annotation.results import exclusions
from annotation.studies import loading

loading.AFTER_EDIT.append(exclusions.refresh)
