"""Studies with data in them, and the admin's pages about them."""

import re
from contextlib import contextmanager
from html import unescape

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.models import Item, Rating, Response
from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from annotation.studies.admin.actions import all_actions
from tests.access.routes import address, routes
from tests.support.studies import BLOCK, QUESTION, answer, load_folder, write_study

NOT_PAGES = ("admin:logout", "admin:search")  # The second is a fragment for the theme's search box.
MODELS = ["study", "assignment", "response", "rating", "item"]
RATED = f"""{QUESTION}
[[question]]
name = "sure"
kind = "likert"
label = "How sure are you?"
options = ["Unsure", "Fairly sure", "Certain"]

[[question]]
name = "why"
kind = "text"
label = "Why?"
{BLOCK}"""


def url(model, row=None, page="change"):
    if row is None:
        return reverse(f"admin:annotation_{model}_changelist")
    return reverse(f"admin:annotation_{model}_{page}", args=[row.pk])


def make_study(folder, user, finishers=0, **options):
    """It is launched if it has finishers."""
    study = load_folder(write_study(folder, **{"body": RATED, "each": 2} | options), user=user)
    for number in range(finishers):
        answer(claim(launch_link(study), f"worker-{number}"))
    return study


def pages_of(study):
    """The study's own pages and buttons, and the page of one row of each kind."""
    answered = {"trial__assignment__study": study}
    return [
        url("study", study),
        *(action.url(study) for action in all_actions()),
        url("assignment", study.assignments.earliest("pk")),
        url("response", Response.objects.filter(**answered).earliest("pk")),
        url("rating", Rating.objects.filter(**answered).earliest("pk")),
        url("item", Item.objects.filter(version__study=study).earliest("pk")),
    ]


def body(response):
    return response.getvalue().decode(errors="replace")


def words(response):
    """A page's text, as it reads."""
    assert response.status_code == 200
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body(response))).split())


def listed(response):
    return list(response.context["cl"].result_list)


@contextmanager
def nothing_written():
    with CaptureQueriesContext(connection) as queries:
        yield
    assert [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))] == []


def every_page(client, lab):
    """The address of each console route that shows this client a page, by its name."""
    ours = {name: address(name, given, lab) for name, given in routes().items() if name.startswith("admin:")}
    responses = {name: client.get(found) for name, found in ours.items() if name not in NOT_PAGES}
    shown = (name for name, response in responses.items() if response.status_code == 200)
    pages = (name for name in shown if responses[name]["Content-Type"].startswith("text/html"))
    return {name: ours[name] for name in pages if "attachment" not in responses[name].get("Content-Disposition", "")}
