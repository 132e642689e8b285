import pytest

from annotation.models import Assignment
from tests.studies import launch_example
from tests.views.visitor import enter

EXAMPLES = ["labelling", "zero-shot", "few-shot", "preference"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_is_finished_with_no_cookies_and_no_script(db, name):
    pages = enter(launch_example(name)).to_the_end()

    assert (pages[0].kind, pages[-1].kind) == ("consent", "done")
    assert {page.status for page in pages} == {200}
    assert not any(page.response.cookies or "X-Frame-Options" in page.response for page in pages)
    assert Assignment.objects.get().state == "completed"
