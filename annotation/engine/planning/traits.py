"""Describes a study's questions and items for `analysis`, which knows no kind of question and no source of items."""

from dataclasses import asdict, fields

from analysis.data import traits
from analysis.data.traits import Json
from annotation.engine.planning.sources import SOURCES
from annotation.engine.questions import Question


def with_traits(about: Json) -> Json:
    """Add `questions` and `item_source` to the `studyapp` section of a codebook, from the designs in it.

    The current version's questions come first, then those of earlier versions, then the forms that an edit replaced.
    """
    current, versions = traits.current_version(about), about["versions"]
    settings: dict[str, Json] = {}
    for entry in (entry for v in [current, *versions[::-1]] for entry in v["design"].get("question", ())):
        settings.setdefault(entry["name"], entry)
    for entry in about.get("earlier_questions", ()):
        settings[entry["name"]] = {key: entry[key] for key in entry if key != "asked_as"} | {"name": entry["asked_as"]}
    questions = [_traits(Question.model_validate(entry)) | {"name": name} for name, entry in settings.items()]
    source = next((source.codebook for section, source in SOURCES.items() if current["design"].get(section)), None)
    return about | {"questions": questions, "item_source": source and asdict(source)}


def _traits(question: Question) -> Json:
    return {field.name: getattr(question, field.name) for field in fields(traits.Question)}
