import pytest

from annotation.models import Assignment, Item
from annotation.participation.walk import state_of
from annotation.studies.version_cache import as_screens, forget, script_of
from tests.participation.views.visitor import enter, start, visit
from tests.support.studies import launch_example

EXAMPLES = ["labelling", "zero-shot", "few-shot", "preference"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_is_finished_with_no_cookies_and_no_script(db, name):
    pages = enter(launch_example(name)).to_the_end()

    assert (pages[0].kind, pages[-1].kind) == ("consent", "done")
    assert {page.status for page in pages} == {200}
    assert not any("X-Frame-Options" in page.response for page in pages)
    assert Assignment.objects.get().state == "completed"


def hidden_names(design):
    """Of blocks, arms and columns, but for those that are also everyday words."""
    names = [*design.blocks, *design.arm_names, *(column for block in design.block for column in block.shown)]
    return [name for name in names if "_" in name or name[-1:].isdigit()]


def scramble_what_is_hidden(assignment):
    """Overwrite the cell, and every column that is not shown, answer keys among them."""
    shown = {column for block in script_of(assignment.version_id).design.block for column in block.shown}
    for item in Item.objects.all():
        item.columns = {name: value if name in shown else "MARKER" for name, value in item.columns.items()}
        item.save(update_fields=["columns"])
    Assignment.objects.update(cell="MARKER")
    forget()


@pytest.mark.parametrize("name", EXAMPLES)
def test_no_page_names_a_column_condition_or_item(db, name):
    recruitment = launch_example(name)
    pages = [page for person in ("ann", "bo") for page in enter(recruitment, person).to_the_end()]

    secrets = hidden_names(script_of(recruitment.study.current_id).design)
    for assignment in Assignment.objects.all():
        secrets += [assignment.pseudonym, assignment.cell, *(screen.item for screen in as_screens(assignment.screens))]
    everything = "".join(page.html + str(page.response.headers) for page in pages)
    assert [secret for secret in secrets if len(secret) > 5 and secret in everything] == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_no_page_depends_on_a_key_or_a_hidden_column(db, name):
    url = start(launch_example(name)).action
    assignment = Assignment.objects.get()
    steps = state_of(assignment).steps

    def every_page():
        for number, step in enumerate(steps):
            Assignment.objects.update(step=number)
            yield visit(url).html if step.kind != "reveal" else ""

    before = list(every_page())
    scramble_what_is_hidden(assignment)

    assert list(every_page()) == before
    assert sum("data-stimulus" in html for html in before) >= 5
