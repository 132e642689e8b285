"""Describes a study's questions and items for `analysis`, which knows no kind of question and no source of items."""

from dataclasses import asdict, fields

from analysis.data import traits
from analysis.data.traits import Json
from annotation.engine.planning.sources import SOURCES
from annotation.engine.questions import Question
from annotation.engine.questions.chat import REPLIES
from annotation.engine.spec.schema import Sets


def with_traits(about: Json) -> Json:
    """Add `questions` and `item_source` to the `studyapp` section of a codebook, from the designs in it.

    The current version's questions come first, then those of earlier versions, then the forms that an edit replaced.
    """
    current, versions = traits.current_version(about), about["versions"]
    settings: dict[str, Json] = {}
    about_texts: dict[str, Json] = {}
    for design in (version["design"] for version in [current, *versions[::-1]]):
        for entry in design.get("question", ()):
            settings.setdefault(entry["name"], entry)
            about_texts.setdefault(entry["name"], _about_texts(entry, design))
    for entry in about.get("earlier_questions", ()):
        settings[entry["name"]] = {key: entry[key] for key in entry if key != "asked_as"} | {"name": entry["asked_as"]}
    about_texts |= {name: about_texts[name] | {"names_systems": True} for name in about.get("about_models", ())}
    questions = [
        _traits(Question.model_validate(entry)) | about_texts.get(entry["name"], {}) | {"name": name}
        for name, entry in settings.items()
    ]
    source = next((source.codebook for section, source in SOURCES.items() if current["design"].get(section)), None)
    return about | {"questions": questions, "item_source": source and asdict(source)}


def _traits(question: Question) -> Json:
    return {field.name: getattr(question, field.name, field.default) for field in fields(traits.Question)}


def _about_texts(entry: Json, design: Json) -> Json:
    """Give the traits that depend on other settings: which texts a question is about, and if they have systems."""
    if not (each := entry.get("each")):
        return {"names_systems": bool(entry.get("systems"))}
    if host := next((other for other in design["question"] if other["name"] == each), None):
        if at_once := host.get("at_once"):
            return {"asked_for": REPLIES[:at_once], "names_systems": at_once > 1 or len(host["models"]) > 1}
        return {"asked_for": host.get("columns", ()), "names_systems": bool(host.get("systems"))}
    sets = Sets.model_validate(design["items"]["sets"])
    return {"asked_for": sets.each(sets.text), "names_systems": True}
