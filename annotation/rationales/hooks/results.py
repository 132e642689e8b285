"""Registers the loop's data with the export, erasure and the ethics packet."""

from annotation.privacy.erasure import ON_ERASURE, Eraser
from annotation.privacy.ethics import DISCLOSURES
from annotation.rationales import ethics, export, privacy
from annotation.results.export.files import add_table
from annotation.results.export.models import CALL_MASKS

add_table(export.FEEDBACK)
add_table(export.GENERATIONS)
CALL_MASKS.append(privacy.call_masks)
DISCLOSURES.append(ethics.disclosure)
ON_ERASURE.append(Eraser(privacy.erase_critiques, privacy.stored_texts))
