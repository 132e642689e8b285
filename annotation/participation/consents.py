"""Keeps the words that people agree to, once for each wording."""

import hashlib

from annotation.models import Consent, statements
from annotation.studies.version_cache import script_of


def record(version_id: int | None) -> Consent:
    text = script_of(version_id).terms.text.replace("\0", "\ufffd")
    consent = Consent(digest=hashlib.sha256(text.encode()).hexdigest(), text=text)
    statements.ensure(consent)
    return consent
