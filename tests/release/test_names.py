"""Every name that a script can rely on is a line of names.txt."""

import inspect
import re
from pathlib import Path

import pytest
from django.urls import reverse
from drf_spectacular.generators import SchemaGenerator

import analysis
from annotation.engine.spec.phrases import PHRASES
from annotation.engine.spec.schema import Design
from annotation.importing.mapping import Mapping
from annotation.results.export.files import IDENTIFIERS, TABLES
from annotation.urls import urlpatterns
from studyapp.cli import VERBS
from tests.docs.pages import PAGES
from tests.support.needs import ROOT
from tools.reference import arguments_of

LISTED = set(Path(__file__).with_name("names.txt").read_text().splitlines())
VARIABLE = re.compile(r"`((?:STUDYAPP|PROLIFIC|OPENAI|MTURK|AWS_ENDPOINT|DATABASE|REDIS)_[A-Z_]+)`")


def commands():
    for verb in VERBS:
        yield f"command {verb}"
        positional = [argument for argument in arguments_of(verb) if not argument.option_strings]
        yield from (f"command {verb} argument {n}: {argument.metavar}" for n, argument in enumerate(positional, 1))
        for argument in arguments_of(verb):
            for flag in argument.option_strings:
                yield from (f"command {verb} {flag} {value}".strip() for value in argument.choices or [""])


def settings_in(file, grammar):
    whole = grammar.model_json_schema()
    for section, described in (whole["$defs"] | {"top": whole}).items():
        for name, setting in described.get("properties", {}).items():
            yield f"{file} {section.lower()}.{name}"
            values = (value for form in [setting, *setting.get("anyOf", ())] for value in form.get("enum", ()))
            yield from (f"{file} {section.lower()}.{name} = {value}" for value in values)


def variables():
    """Those that the manual gives and the code reads."""
    source = "".join(file.read_text() for top in ("annotation", "studyapp") for file in (ROOT / top).rglob("*.py"))
    documented = {name for page in PAGES.values() for name in VARIABLE.findall(page.read_text())}
    return (f"variable {name}" for name in documented if f'"{name}"' in source and name != "PROLIFIC_PID")


def routes():
    yield from (f"route {route.pattern}" for route in urlpatterns if route.name)
    yield from (f"route {reverse(name)}" for name in ("admin:index", "api:schema", "api:docs"))
    described = SchemaGenerator().get_schema(request=None, public=True)
    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            yield f"route {method.upper()} {path}"
            queries = (each["name"] for each in operation.get("parameters", ()) if each["in"] == "query")
            yield from (f"route {method.upper()} {path}?{name}" for name in queries)
    columns = {column.name for table in TABLES.values() for column in table.columns}
    for name, shape in described["components"]["schemas"].items():
        if not set(shape.get("properties", ())) <= columns:  # A table's rows are listed as its columns.
            yield from (f"api {name}.{field}" for field in shape["properties"])


def functions():
    for name in analysis.__all__:
        for position, given in enumerate(inspect.signature(getattr(analysis, name)).parameters.values(), 1):
            default = "" if given.default is given.empty else f"={given.default!r}"
            yield f"python {name} argument {position}: {given.name}{default}"
    result = analysis.paired_bootstrap([1, 0, 1], [0, 0, 1], resamples=10)
    yield from (
        f"python paired_bootstrap().{name}" for name in ("difference", "low", "high", "p", "n") if hasattr(result, name)
    )


@pytest.fixture(scope="module")
def names():
    columns = (f"column {t.name} {c.name} ({c.type})" for t in (*TABLES.values(), IDENTIFIERS) for c in t.columns)
    settings = [*settings_in("study.toml", Design), *settings_in("mapping.toml", Mapping)]
    return {
        *commands(),
        *settings,
        *(f"phrase {name}" for name in PHRASES),
        *variables(),
        *routes(),
        *columns,
        *functions(),
    }


def test_no_public_name_is_gone(names):
    assert sorted(LISTED - names) == []


def test_every_public_name_is_listed(names):
    assert names <= LISTED, "Add these lines to names.txt:\n" + "\n".join(sorted(names - LISTED))
