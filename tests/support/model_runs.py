"""Runs a model on a study in the test's own thread."""

from io import StringIO

from django.core.management import call_command

from annotation.models import Response


def runmodel(study, *flags, model="openai:fake"):
    """The command's result, and what it said on the way."""
    out, err = StringIO(), StringIO()
    call_command("runmodel", study.slug, "--model", model, *map(str, flags), stdout=out, stderr=err)
    return out.getvalue().strip(), err.getvalue()


def number_in(body):
    """Of the last "Sentence 12." that a request holds."""
    return int(body["messages"][-1]["content"].rpartition("Sentence ")[2].partition(".")[0])


def answers(*fields):
    given = Response.objects.filter(trial__assignment__kind="model")
    return sorted(given.values_list(*fields))
