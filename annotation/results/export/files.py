"""The files of an export. A table that is listed here is written, described in the codebook, and can be downloaded."""

from annotation.rationales import export
from annotation.results.export import money
from annotation.results.export.answers import RATINGS, RESPONSES
from annotation.results.export.attempts import PARTICIPANTS
from annotation.results.export.flags import FLAGS
from annotation.results.export.models import RUNS
from annotation.results.export.money import IDENTIFIERS

__all__ = ["IDENTIFIERS", "MODEL_CALLS", "TABLES"]

TABLES = {table.name: table for table in (RESPONSES, PARTICIPANTS, RATINGS, FLAGS, RUNS, *export.TABLES, *money.TABLES)}
MODEL_CALLS = "model_calls.jsonl"
