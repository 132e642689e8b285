"""The files about models: their runs, and every call that those made or reused."""

import json
from collections.abc import Iterator
from typing import IO

from annotation.modelruns import runs
from annotation.models import ModelCall
from annotation.results.erasure import ON_ERASURE
from annotation.results.export import sources
from annotation.results.export.attempts import MODEL, RUN
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import Column, Table, Value, as_time

FIELDS = ("model", "served_model", "sample", "outcome", "text", "error", "note", "input_tokens", "output_tokens")
# JSON leaves these bare, and some readers take them for the end of a line.
LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _runs(snapshot: Snapshot) -> Iterator[tuple[Value, ...]]:
    for run in snapshot.study.runs.select_related("job", "version").order_by("pk"):
        served, notes = sorted(runs.distinct(run, "served_model")), runs.notes(run)
        yield (
            *(run.pk, run.purpose, run.model, "; ".join(served), run.state, snapshot.versions[run.version_id].number),
            *(json.dumps(run.settings, sort_keys=True, ensure_ascii=False), " ".join(notes)),
            *(run.calls, run.input_tokens, run.output_tokens, runs.answers(run)),
        )


RUNS = Table(
    "runs.csv",
    "One row for each model's work on a version of the study.",
    [
        RUN,
        Column("purpose", "string", "What the model did: runmodel, chat, generate, revise or judge."),
        MODEL,
        Column("served_models", "string", 'The names that the server gave for the model, joined by "; ".'),
        Column("state", "string", "queued, running, done, failed, cancelled, or open for a run that has no end."),
        Column("version", "integer", "The version of the study."),
        Column("settings", "string", "The settings that it ran with, as a JSON object."),
        Column("notes", "string", "How what was sent departed from those settings."),
        Column("calls", "integer", "The requests that it sent, counting each try, and no reply from the cache."),
        Column("input_tokens", "integer", "What those requests used, as the server counted it."),
        Column("output_tokens", "integer", "The same for their replies, hidden reasoning included."),
        Column("answers", "integer", "How many of its replies are answers or verdicts in this export."),
    ],
    _runs,
    sources=(sources.runs,),
)


def write_calls(snapshot: Snapshot, file: IO[bytes]) -> int:
    """Write model_calls.jsonl, masked, and return the number of lines."""
    count, names = 0, (*FIELDS, "request", "reply")
    masks = {pk: mask for one in ON_ERASURE for pk, mask in one.call_masks(snapshot.study, snapshot.masker).items()}
    calls = ModelCall.objects.filter(runs__study=snapshot.study).order_by("pk", "runs")
    for pk, run, at, *values in calls.values_list("pk", "runs", "created_at", *names).iterator(200):
        line = masks.get(pk, snapshot.masker.mask_all)(
            {"call": pk, "run": run, "created_at": as_time(at)} | dict(zip(names, values, strict=True))
        )
        file.write(json.dumps(line, ensure_ascii=False).translate(LINE_BREAKS).encode() + b"\n")
        count += 1
    return count
