"""The files of an export. A table that is listed here is written, described in the codebook, and can be downloaded."""

from annotation.services.export import money, rationales
from annotation.services.export.answers import RATINGS, RESPONSES
from annotation.services.export.attempts import PARTICIPANTS
from annotation.services.export.flags import FLAGS
from annotation.services.export.models import RUNS
from annotation.services.export.money import IDENTIFIERS

__all__ = ["IDENTIFIERS", "MODEL_CALLS", "TABLES"]

TABLES = {
    table.name: table for table in (RESPONSES, PARTICIPANTS, RATINGS, FLAGS, RUNS, *rationales.TABLES, *money.TABLES)
}
MODEL_CALLS = "model_calls.jsonl"
