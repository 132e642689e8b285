"""The files of an export. A table that is listed here is written, described in the codebook, and can be downloaded."""

from annotation.services.export.answers import RATINGS, RESPONSES
from annotation.services.export.attempts import IDENTIFIERS, PARTICIPANTS, PAYMENTS
from annotation.services.export.rationales import FEEDBACK, GENERATIONS

__all__ = ["IDENTIFIERS", "MODEL_CALLS", "TABLES"]

TABLES = {table.name: table for table in (RESPONSES, PARTICIPANTS, RATINGS, FEEDBACK, GENERATIONS, PAYMENTS)}
MODEL_CALLS = "model_calls.jsonl"
