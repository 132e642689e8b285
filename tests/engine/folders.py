"""Small study folders, compiled."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError
from tests.support.studies import HEAD, write_study

PICK = """
[[question]]
name = "better"
kind = "pick"
label = "Which is better?"
columns = ["a", "b"]
"""
PICK_BLOCK = '[[block]]\nname = "main"\nshow = ["text", "a", "b"]\n'
TWO_ARMS = '[[arm]]\nname = "on"\n[[arm]]\nname = "off"\n'


def compiled(**options):
    """See `write_study`."""
    with TemporaryDirectory() as folder:
        return compile_folder(write_study(Path(folder), **options))


def problems(**options):
    with pytest.raises(DesignError) as refused:
        compiled(**options)
    assert all(problem.place and problem.what and problem.remedy for problem in refused.value.problems)
    return [str(problem) for problem in refused.value.problems]


def warnings(**options):
    return [str(warning) for warning in compiled(**options).warnings]


def assigning(settings):
    return f"{HEAD}assign = {{ {settings} }}\n"


def table(text):
    """Rows apart by `/`, and cells by spaces. `_` is a blank."""
    header, *lines = (line.split() for line in text.split("/"))
    return [dict(zip(header, ("" if cell == "_" else cell for cell in line), strict=True)) for line in lines]


def triples(count):
    return [{"id": str(n), **{column: f"{column}{n}" for column in ("text", "a", "b", "c")}} for n in range(count)]
