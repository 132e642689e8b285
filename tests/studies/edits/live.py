"""A launched study that a test can edit, and people who always know the right answer."""

import json
from itertools import count

from analysis.report.assembly import Report
from analysis.sections import labels
from annotation.engine.compiler import compile_folder
from annotation.models import Study
from annotation.participation import progress
from annotation.participation.slots import Full, claim
from annotation.recruiting.recruitments import launch_link
from annotation.results.export import export_study
from annotation.results.export.upgrading import load_any_export
from annotation.studies.loading import load
from tests.analysis.frames import rows_of
from tests.support import exports
from tests.support.studies import answer, write_study

ANIMALS = ["a cat", "a dog", "an owl", "a whale", "a beetle", "a horse"]
THINGS = ["a stone", "a spoon", "an engine", "a cloud", "a window", "a carpet"]


def rows(*texts):
    return [{"id": text.split()[1], "text": text, "label": "No" if text in THINGS else "Yes"} for text in texts]


def truthfully(page):
    """The first option for an animal, and otherwise the last."""
    is_thing = any(stimulus.text in THINGS for stimulus in page.stimuli)
    return {field.name: [field.options[-is_thing].value] for field in page.fields}


def saying(text):
    return lambda page: {field.name: [text] for field in page.fields}


class Live:
    DEFAULTS = {
        "items": rows("a cat", "a stone", "a dog", "a spoon"),
        "ids": True,
        "people": 2,
        "each": None,
        "kind": "choice",
        "label": "Is it alive?",
        "options": ["Yes", "No"],
        "question": 'gold = { column = "label" }',
        "instructions": "Read with care.",
        "more": "",
    }

    def __init__(self, folder, clock, **settings):
        self.folder, self.clock, self.settings, self.names = folder, clock, dict(self.DEFAULTS), count(1)
        self.link = launch_link(self.edit(**settings).study)

    def edit(self, minor=False, **changes):
        return load(compile_folder(self.write(**changes)), keep_completions=minor)

    def write(self, **changes):
        self.settings |= changes
        given = self.settings
        head = f"""format = 1
title = "Alive or not"
minutes = 3
time_limit_minutes = 10
pay = {{ base = "0.50", per_correct = "0.10" }}
items = {{ file = "items.csv"{', id = "id"' * given["ids"]} }}
"""
        body = f"""
[[question]]
name = "answer"
kind = "{given["kind"]}"
label = "{given["label"]}"
{f"options = {json.dumps(given['options'])}" * bool(given["options"])}
{given["question"]}

[[block]]
name = "main"
show = ["text"]

{given["more"]}
"""
        items = [{name: cell for name, cell in row.items() if given["ids"] or name != "id"} for row in given["items"]]
        sizes = {"people": given["people"], "each": given["each"]}
        files = {"instructions.md": given["instructions"]}
        return write_study(self.folder / "study", items=items, head=head, body=body, files=files, **sizes)

    @property
    def study(self):
        return Study.objects.get(pk=self.link.study_id)

    @property
    def tally(self):
        return progress.tallies([self.study])[self.link.study_id]

    @property
    def open_slots(self):
        return self.study.version.slots.filter(is_open=True).count()

    def arrive(self):
        return claim(self.link, f"person-{next(self.names)}")

    def take(self, choose=truthfully):
        answer(person := self.arrive(), choose=choose)
        return person

    def fill(self, choose=truthfully):
        people = []
        while True:
            try:
                people.append(self.take(choose))
            except Full:
                return people

    def make_surplus(self):
        """Someone who finishes after their place went to another, with that other."""
        late = self.arrive()
        self.clock.advance(minutes=11)
        others = self.fill()
        answer(late, choose=truthfully)
        late.refresh_from_db()
        assert late.state == "surplus"
        return late, others

    def exported(self, *columns, name="responses.csv"):
        export_study(self.study, self.folder / "export")
        return [tuple(row[column] for column in columns) for row in exports.read(self.folder / "export", name)]

    def data(self):
        export_study(self.study, self.folder / "export")
        return load_any_export(self.folder / "export")

    def results(self):
        return Report(self.data()).as_json()

    def labels(self, *columns):
        return sorted(tuple(row[name] for name in columns) for row in rows_of(labels.build(self.data()), "labels"))
