"""However a study file is mistyped, it compiles into a study that runs, or is refused with a reason."""

import copy
import os
import shutil
import tomllib
from collections import Counter
from random import Random

import pytest
import tomlkit
from pydantic import BaseModel

from annotation.engine.compiler import compile_folder
from annotation.engine.flow.answers import read_answers
from annotation.engine.flow.route import start
from annotation.engine.problems import DesignError
from annotation.engine.spec import schema
from annotation.engine.summary import overview, sample_walk
from tests.examples.folders import EXAMPLES

ROUNDS = int(os.environ.get("STUDYAPP_TEST_MUTATIONS", 100))
SECTIONS = [kind for kind in vars(schema).values() if isinstance(kind, type) and issubclass(kind, BaseModel)]
SETTINGS = sorted({name for section in SECTIONS for name in section.model_fields})
ODD = [0, -1, 1, 2, 10**30, 0.5, float("inf"), True, False, "", " ", "a\0", "..", "x" * 300, [], {}, [[]], [{}], [""]]


def places(node):
    """Each value, as its container and its key there."""
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def mutate(raw, rng):
    found = list(places(raw))
    (parent, key), (other, other_key) = rng.choice(found), rng.choice(found)
    value = copy.deepcopy(rng.choice([rng.choice(ODD), other[other_key], other[other_key]]))
    match rng.randrange(5), parent:
        case 0, _:
            del parent[key]
        case 1, dict():
            parent[rng.choice([key[:-1], key.upper(), rng.choice(SETTINGS)])] = parent.pop(key)
        case 2, dict():
            parent[rng.choice([rng.choice(SETTINGS), str(other_key)])] = value
        case 1 | 2, list():
            parent.append(copy.deepcopy(parent[key]))
        case _:
            parent[key] = value


def take_part(study):
    assert overview(study) and sample_walk(study) and study.design_hash and study.analysis_hash
    for slot in study.plan.slots[:3]:
        assert start(study.script, slot.cell.arm, slot.screens).steps
        for screen in slot.screens[:6]:
            row = study.items[screen.item].columns if screen.item else {}
            fields = study.script.page(screen, row).fields
            sent = {f.name: [f.options[0].value if f.options else "x" * (f.min_length or 1)] for f in fields}
            assert len(read_answers(study.design, screen, row, sent)) == len(fields) > 0


@pytest.mark.parametrize("name", ["labelling", "preference", "few-shot", "zero-shot"])
@pytest.mark.slow
def test_mutated_example_runs_or_is_refused(tmp_path, name):
    path = shutil.copytree(EXAMPLES / name, tmp_path / name) / "study.toml"
    text = (
        path.read_text(encoding="utf-8")
        .replace("enabled = false", "enabled = true")
        .replace("people = 3", "people = 1")
    )
    outcomes = Counter()
    for seed in range(ROUNDS):
        raw, rng = tomllib.loads(text), Random(f"{name}/{seed}")
        for _ in range(rng.choice([1, 1, 2, 3])):
            mutate(raw, rng)
        path.write_text(tomlkit.dumps(raw), encoding="utf-8")
        try:
            take_part(compile_folder(path.parent))
            outcomes["ran"] += 1
        except DesignError as error:
            assert error.problems and all(problem.place and problem.remedy for problem in error.problems)
            outcomes["refused"] += 1
    assert outcomes["ran"] and outcomes["refused"]
