"""Studies of rationales, and a scripted model whose mistakes are known in advance."""

import re
from io import StringIO

import pytest
from django.conf import settings
from django.core.management import call_command

from annotation.authoring.scaffold import OwnItems, scaffold
from annotation.models import Study
from annotation.participation.slots import claim
from annotation.rationales.templates import BUILT_IN, RationaleTemplates
from annotation.recruiting.recruitments import launch_link
from tests.support.fake_openai import prompt
from tests.support.studies import answer, first_answers, write_table

FORMATS = RationaleTemplates().formats
ALL_EXAMPLES = pytest.mark.parametrize("study", [slice(None)], indirect=True, ids=["all"])
WORKER = "5f3c9a17be204d68a1c0e7d2"


def questions(count):
    """Only the passage has the word "zebra". The answer is always yes."""
    passage = "Trial {0} ran for a year. Keeper {0} fed a zebra on day {0}."
    return [
        {"id": f"q{n}", "passage": passage.format(n), "question": f"Did trial {n} work?", "answer": "yes"}
        for n in range(1, count + 1)
    ]


def write_folder(folder, count=6, example="rationale-repair", extra="most_exemplars = 0", control=False):
    """`extra` goes under [rationales]."""
    write_table(items := folder.with_suffix(".csv"), questions(count))
    scaffold(folder, settings.EXAMPLES, example, OwnItems(items))
    if not control and example == "rationale-repair":
        edit(folder, "control = true", "# control = true")
    return edit(folder, "[rationales]\n", f"[rationales]\n{extra}\n")


def edit(folder, old, new):
    text = (path := folder / "study.toml").read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    return folder


def step_of(body):
    asked = prompt(body)
    signs = {
        "critic": "Reply in exactly four",
        "judge": "Edit made: yes or no",
        "revision": "Feedback:\n",
        "control": ", revised:",
        "rating": "Options:",
    }
    if step := next((step for step, sign in signs.items() if sign in asked), None):
        return step
    return "rationale" if not asked.endswith("Answer:") else "baseline" if asked.startswith("Passage:") else "answer"


def number_of(body):
    return int(re.search(r"Did trial (\d+) work", prompt(body))[1])


def format_of(body):
    return next(name for name, form in FORMATS.items() if form.instruction in body["messages"][0]["content"])


def scripted(body):
    """Example n is wrong in its first n % 6 formats. Every revision mends its rationale, and invents one quote."""
    match step_of(body):
        case "rationale":
            number, name = number_of(body), format_of(body)
            verdict = "failed" if BUILT_IN.index(name) < number % 6 else "worked"
            return f'1. "Trial {number} ran for a year."\n2. By {name}, it {verdict}.'
        case "revision":
            return f'1. "Trial {number_of(body)} ran for a year."\n2. "It was a triumph" by {format_of(body)}.'
        case "control":
            return f'1. "Trial {number_of(body)} ran for a year."\n2. Once more, it failed.'
        case "critic":
            return "Error Location: Step 2\nIssue: incorrect inference\nDescription: It leaps.\nSuggestion: Read on."
        case "judge":
            return "Edit made: yes\nLeak: yes"
        case "rating":
            return re.findall(r"^- ([^(\n]+?)(?: \(|$)", prompt(body), re.M)[-1]
    return "no" if "it failed" in prompt(body) else "yes"


def command(*words):
    """Its standard output and standard error."""
    out, err = StringIO(), StringIO()
    call_command(*map(str, words), stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


def generate(study, *flags, model="openai:fake"):
    """Returns the study as it is afterwards, and the command's output with its columns closed up."""
    out, _ = command("generate", study.slug, "--model", model, *flags)
    return Study.objects.get(pk=study.pk), re.sub(" +", " ", out)


def give_feedback(study, person=WORKER, screens=None, **said):
    """One person sends the same words about each rationale."""
    recruitment = study.recruitments.first() or launch_link(study)
    given = {name: [value] if isinstance(value, str) else value for name, value in said.items()}
    answer(assignment := claim(recruitment, person), screens, lambda page: first_answers(page) | given)
    return assignment


def sent(fake, step):
    return [body for body in fake.requests if step_of(body) == step]
