"""Time and queries of each page of the console, for a study with many generated answers.

    python -m benchmarks.console [--answers N] [--each N] [--repeats N]

It works in a temporary data directory, on SQLite unless DATABASE_URL names an empty PostgreSQL database.
A time is the median of the repeats, from the request to the last byte of HTML. CPU time leaves out PostgreSQL's own.
"""

import argparse
import os
import random
import tempfile
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from statistics import median
from typing import Any

STUDY = """format = 1
title = "Console benchmark"
minutes = 5
pay = {{ base = "1.00", per_correct = "0.05" }}
items = {{ file = "items.csv", id = "id" }}
assign = {{ people = {people}, items_per_person = {each} }}
arm = [{{ name = "first" }}, {{ name = "second" }}]
block = [{{ name = "main", show = ["premise", "hypothesis"] }}]
question = [
  {{ name = "answer", kind = "choice", label = "Does it follow?", options = ["Yes", "No"], gold.column = "label" }},
  {{ name = "sure", kind = "likert", label = "How sure are you?", options = ["Unsure", "Sure"] }},
]
"""
PEOPLE, ARMS, QUESTIONS = 5, 2, 2
START = datetime(2026, 1, 1, tzinfo=UTC)
FILTERED = {
    "assignment": ["status=completed", "q=p-00"],
    "response": ["study=large", "study=large&question=sure&score=0", "q=nowhere", "o=5", "p=1000"],
    "item": ["q=bridge+77"],
}


def load_study(folder: Path, answers: int, each: int, owner: Any) -> Any:
    from annotation.engine.compiler import compile_folder
    from annotation.studies.loading import load

    folder.mkdir()
    (folder / "study.toml").write_text(STUDY.format(people=PEOPLE, each=each))
    premise = "The council met on Tuesday, and after a long debate it voted to rebuild bridge"
    items = range(answers // (PEOPLE * ARMS * QUESTIONS))
    rows = (f'{n},"{premise} {n}.",Bridge {n} will be rebuilt.,{("Yes", "No")[n % 2]}\n' for n in items)
    (folder / "items.csv").write_text("id,premise,hypothesis,label\n" + "".join(rows))
    return load(compile_folder(folder), owner).study


def fill(study: Any) -> None:
    """Every place is completed. Rows are inserted directly, because so many submits would take minutes."""
    from django.db import connection, transaction

    from annotation.recruiting.recruitments import launch_link

    link, rng = launch_link(study), random.Random(0)
    with transaction.atomic():
        for slot in study.version.slots.order_by("rank"):
            add_answers(add_person(link, slot, rng), rng)
        study.version.slots.update(is_open=False)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # As autovacuum would have done while the answers came in.


def add_person(link: Any, slot: Any, rng: random.Random) -> Any:
    from annotation.core.states import log
    from annotation.models import Participant, Payment

    start = START + timedelta(seconds=slot.rank)
    times = {"started_at": start, "shown_at": start, "finished_at": start + timedelta(seconds=rng.randint(120, 400))}
    place = {"version_id": slot.version_id, "slot": slot, "cell": slot.cell, "arm": slot.arm, "screens": slot.screens}
    person = Participant.objects.create(platform="link", platform_id=f"{rng.getrandbits(96):024x}")
    attempt = link.assignments.create(study=link.study, participant=person, state="completed", **place, **times)
    amounts = {"base": Decimal(1), "bonus": Decimal("0.25")}
    Payment.objects.bulk_create(
        Payment(assignment=attempt, kind=k, amount=a, currency="USD") for k, a in amounts.items()
    )
    log(attempt, "active", "completed")
    return attempt


def add_answers(attempt: Any, rng: random.Random) -> None:
    from annotation.models import Response, Trial

    times = {"shown_at": START, "answered_at": START}
    trials = Trial.objects.bulk_create(
        Trial(
            assignment=attempt, position=position, block=block, item=item, response_ms=rng.randint(800, 30_000), **times
        )
        for position, (block, item, *_) in enumerate(attempt.screens, 1)
    )
    answers: list[dict[str, Any]] = [
        {"question": "answer", "answer": "Yes", "gold": "Yes", "correct": True},
        {"question": "sure", "answer": "Sure", "is_rating": True, "value": 2},
    ]
    Response.objects.bulk_create(Response(trial=trial, **answer) for trial in trials for answer in answers)


def addresses(study: Any, owner: Any) -> list[str]:
    """Every list, the page of a row of each, and every page of the study and of a draft of it."""
    from annotation.admin import site
    from annotation.authoring.drafts import from_study
    from annotation.studies.admin.actions import all_actions

    draft = f"/admin/annotation/draft/{from_study(owner, study).pk}"
    downloads = ("responses", "export", "folder", "payout")
    found = [action.url(study) for action in all_actions() if action.name not in downloads]
    for model in (model for model in site._registry if model._meta.app_label == "annotation"):
        name, row = model._meta.model_name or "", model._default_manager.order_by("pk").last()
        listing = f"/admin/annotation/{name}/"
        found += [listing, *(f"{listing}?{query}" for query in FILTERED.get(name, []))]
        found += [f"{listing}{row.pk}/change/"] if row else []
    return [*found, *(f"{draft}/{page}/" for page in ("files", "preview", "preview-page", "load"))]


def measure(client: Any, address: str, repeats: int) -> tuple[float, float, int] | None:
    """Seconds elapsed, seconds of CPU, and queries. None for a route that is not a page."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    first = client.get(address)
    if first.status_code != 200 or not first["Content-Type"].startswith("text/html"):
        return None
    times = []
    for _ in range(repeats):
        connection.queries_log.clear()
        with CaptureQueriesContext(connection) as queries:
            clock, cpu = time.perf_counter(), time.process_time()
            client.get(address)
            times.append((time.perf_counter() - clock, time.process_time() - cpu))
    return median(wall for wall, _ in times), median(cpu for _, cpu in times), len(queries)


def run(folder: Path, options: argparse.Namespace) -> None:
    os.environ.update(STUDYAPP_DATA_DIR=str(folder / "data"), DJANGO_SETTINGS_MODULE="studyapp.settings")
    os.environ.pop("STUDYAPP_PUBLIC_URL", None)
    import django

    django.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client

    from annotation.models import Response

    call_command("migrate", verbosity=0)
    owner, client = User.objects.create_user("researcher", is_staff=True), Client(headers={"Host": "localhost"})
    fill(study := load_study(folder / "large", options.answers, options.each, owner))
    client.force_login(owner)
    print(f"{Response.objects.count():,} responses from {study.assignments.count():,} people\nElapsed    CPU  Queries")
    results = {page: found for page in addresses(study, owner) if (found := measure(client, page, options.repeats))}
    for page, (wall, cpu, queries) in sorted(results.items(), key=lambda result: result[1][1]):
        print(f"{wall:6.2f}s {cpu:5.2f}s {queries:8}  {page}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100_000)
    parser.add_argument("--each", type=int, default=10, help="screens for each person, with two answers on each")
    parser.add_argument("--repeats", type=int, default=3)
    with tempfile.TemporaryDirectory(prefix="studyapp-benchmark-") as folder:
        run(Path(folder), parser.parse_args())


if __name__ == "__main__":
    main()
