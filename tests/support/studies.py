"""Small studies for tests, and people who take them."""

import csv

from django.conf import settings

from annotation.engine.compiler import compile_folder
from annotation.participation import slots
from annotation.participation.slots import claim
from annotation.participation.walk import current, submit
from annotation.recruiting.recruitments import launch_link
from annotation.studies.loading import load

HEAD = """format = 1
title = "A small study"
minutes = 3
time_limit_minutes = 10
pay = { base = "0.50", per_correct = "0.10", screen_out = "0.15" }
items = { file = "items.csv", id = "id" }
"""
QUESTION = """
[[question]]
name = "answer"
kind = "choice"
label = "Is it true?"
options = ["Yes", "No"]
gold = { column = "label" }
"""
BLOCK = """
[[block]]
name = "main"
show = ["text"]
"""


def rows(count):
    """Odd ids are Yes, and even ones No."""
    return [{"id": str(n), "text": f"Sentence {n}.", "label": "Yes" if n % 2 else "No"} for n in range(1, count + 1)]


def write_study(folder, *, items=4, people=1, each=None, body=QUESTION + BLOCK, head=HEAD, files=None):
    """`items` is a count or a list of rows. Settings added to the end of the default `body` go to its block."""
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "items.csv", rows(items) if isinstance(items, int) else items)
    assign = f"assign = {{ people = {people}{f', items_per_person = {each}' if each else ''} }}\n"
    (folder / "study.toml").write_text(head + ("" if "assign" in head else assign) + body, encoding="utf-8")
    for name, content in (files or {}).items():
        if isinstance(content, str):
            (folder / name).write_text(content, encoding="utf-8")
        else:
            write_table(folder / name, content)
    return folder


def write_table(path, table):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows(table)


def load_folder(folder, **options):
    return load(compile_folder(folder), **options).study


def launch_example(name):
    return launch_link(load_folder(settings.EXAMPLES / name))


def first_answers(page):
    """The first option of each closed question, and a sentence for each open one."""
    return {
        field.name: ["Some words."] if field.template.endswith("text.html") else field.kind_class.any_answer(field)
        for field in page.fields
    }


def answer(assignment, screens=None, choose=first_answers):
    """Go on to the end, or until so many more screens are answered. Returns the page reached."""
    page, goal = current(assignment), None if screens is None else assignment.answered + screens
    while page.kind not in ("done", "closed") and assignment.answered != goal:
        page = submit(assignment, page.step, choose(page))
    return page


WHY = '[[question]]\nname = "why"\nkind = "text"\nlabel = "Why?"\n'


def fill(recruitment, prefix="later"):
    """Send people through until the study is full."""
    for number in range(1000):
        try:
            answer(claim(recruitment, f"{prefix}{number}"))
        except slots.Full:
            return
    raise AssertionError("the study never filled")
