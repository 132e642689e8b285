"""Time for each page of the API's responses, on SQLite: python -m benchmarks.api"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import django

from benchmarks.scale import filled, loaded


def pages(limit: int) -> Iterator[tuple[int, float, float]]:
    """Each page's rows, seconds elapsed, and seconds of CPU in this process."""
    from django.contrib.auth.models import User
    from django.test import Client

    from annotation.core import api_tokens

    token = api_tokens.issue(User.objects.create_superuser("reader"), "benchmark")
    client = Client(headers={"Authorization": f"Bearer {token}", "Host": "localhost"})
    client.get("/api/v1/")
    url = f"/api/v1/studies/study/responses/?limit={limit}"
    while url:
        start, cpu = time.perf_counter(), time.process_time()
        page = client.get(url).json()
        yield len(page["results"]), time.perf_counter() - start, time.process_time() - cpu
        url = page["next"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100_000)
    parser.add_argument("--each", type=int, default=50, help="answers from each person")
    parser.add_argument("--limit", type=int, default=1000, help="rows on a page")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="studyapp-benchmark-") as folder:
        app, _ = loaded(Path(folder) / "large", 10_000, -(-options.answers // 10_000), options.each)
        filled(app, options.answers)
        os.environ.update(app.env, DATABASE_URL="", DJANGO_SETTINGS_MODULE="studyapp.settings")
        django.setup()
        rows, elapsed, cpu = zip(*pages(options.limit), strict=True)
    print(f"{sum(rows):,} answers in {len(rows):,} pages. Medians for a page:")
    for name, part in (("first five", slice(5)), ("last five", slice(-5, None)), ("all", slice(None))):
        print(f"{name}: {statistics.median(elapsed[part]):.2f} s elapsed, {statistics.median(cpu[part]):.2f} s of CPU")


if __name__ == "__main__":
    main()
