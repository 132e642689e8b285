"""Exclusion rules, people who take a set time, and commands."""

from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.management import call_command

from annotation.authoring.simulation import simulate
from annotation.engine.compiler import compile_folder
from annotation.participation.slots import claim
from annotation.results.export import export_study
from annotation.studies.loading import load
from annotation.studies.rehearsal import make_rehearsal
from tests.support.studies import answer

SPEEDER = '[analysis.exclude.speeder]\nfaster_than = "mean - sd"\n'
FIXED = "[analysis.exclude.rushed]\nfaster_than = 5\n"


def take(recruitment, clock, name, seconds, say="Yes"):
    """Spends `seconds` on the first screen, and none on the others."""
    assignment = claim(recruitment, name)
    clock.advance(seconds=seconds)
    answer(assignment, choose=lambda page: {field.name: [say] for field in page.fields})
    return assignment


def command(*arguments):
    out, err = StringIO(), StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=err)
    return out.getvalue().strip(), err.getvalue()


def rehearse(name, people):
    copy = make_rehearsal(load(compile_folder(settings.EXAMPLES / name)).study)
    simulate(copy, people)
    return copy


def exported_file(study, name, **options):
    with TemporaryDirectory() as folder:
        export_study(study, Path(folder), **options)
        return (Path(folder) / name).read_bytes()
