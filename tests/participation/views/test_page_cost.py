"""The work of serving a page is counted here. `benchmarks.screens` times it."""

import sys

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from annotation.studies.version_cache import forget
from tests.support.studies import load_folder, write_study


def work_of_a_page(folder, screens):
    """The function calls and the queries of an answer and a reload, in a process that did not see the person start."""
    ann, client, calls = claim(launch_link(load_folder(write_study(folder, items=screens))), "ann"), Client(), []

    def answer_and_reload(step):
        assert client.post(f"/p/{ann.token}/", {"_step": step, "answer": "Yes"}).status_code == 200
        assert f'data-position="{step + 2}"' in client.get(f"/p/{ann.token}/").text

    forget()
    answer_and_reload(0)
    with CaptureQueriesContext(connection) as queries:
        sys.setprofile(lambda *_: calls.append(None))
        try:
            answer_and_reload(1)
        finally:
            sys.setprofile(None)
    return len(calls), [query["sql"] for query in queries]


def test_a_page_takes_no_more_work_for_someone_with_many_screens(db, tmp_path):
    (few_calls, few_queries), (calls, queries) = (work_of_a_page(tmp_path / f"s{n}", n) for n in (5, 1_000))

    assert calls < few_calls + 500  # Less than one call for each further screen.
    assert len(queries) == len(few_queries)
    assert not any('"screens"' in sql for sql in queries)
