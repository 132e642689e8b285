"""The goals. Each writes the settings that a study starts with, which the builder's forms then edit."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median_low

from annotation.authoring.builder.additions import SCRIPTED
from annotation.authoring.builder.document import Settings
from annotation.authoring.column_matching import is_id
from annotation.authoring.goals.answers import judged_by, labelled_by, rated
from annotation.authoring.goals.roles import ONLY_ONE, ROLES, SEEN, Roles
from annotation.authoring.goals.workload import paid_for, reading_seconds, shared_out
from annotation.engine.problems import DesignError, Problem, quoted
from annotation.engine.questions.base import SIDES
from annotation.engine.questions.text import LONGEST_ANSWER

MANY_ROWS = 200  # From here on, each output is in fewer sets, which fewer people see.
JUDGED_SAMPLE = 100
CHAT_SECONDS = 300


@dataclass(frozen=True)
class Goal:
    title: str
    about: str
    write: Callable[[Roles], Settings]
    roles: tuple[str, ...] = ()  # Those that it offers. With none, it takes no table.
    needs: str = ""  # The role that some column must have. Without one, the table is optional.
    compares: bool = False
    shows_characters: bool = False  # Whether people work on the output just as it is written.

    def faults(self, roles: Roles) -> Iterator[tuple[str, str]]:
        """Say what is wrong with a choice of roles, and how to mend it."""
        outputs, systems = roles.all("output"), roles.all("system")
        if (needed := self.needs or "shown") and roles.table.rows and not roles.all(needed):
            yield "no column is shown" + " to be judged" * (needed == "output"), f'Choose "{ROLES[needed]}" for one.'
        for role in (*ONLY_ONE, *(() if self.compares else ("output", "system"))):
            if len(columns := roles.all(role)) > 1:
                yield f'{quoted(columns)} are all "{ROLES[role]}"', "Choose that for one column only."
        if self.compares and outputs and len(systems) not in (0, len(outputs)):
            what = f"the outputs are in {quoted(outputs)}, and their systems in {quoted(systems)}"
            yield what, "Choose as many columns of systems as of outputs, or none."
        if len(outputs) > len(SIDES):
            yield f"{len(outputs)} columns are compared", f"Choose at most {len(SIDES)}."
        if (column := roles.one("id")) and not is_id(roles.table, column):
            yield f'"{column}" cannot be the id, as some of its cells are blank, long or repeated', "Hide it instead."


def first_settings(goal: Goal, roles: Roles, items: Settings) -> Settings:
    """Write a study. `items` say where its table is, if it has one. Raises DesignError if the roles do not suit it."""
    if faults := list(goal.faults(roles)):
        raise DesignError(*(Problem(roles.table.name, *fault) for fault in faults))
    settings = {"format": 1, **goal.write(roles)}
    outputs, displays = roles.all("output"), {column: roles.display([column]) for column in roles.all("shown")}
    alike = "text" if goal.shows_characters else roles.display(outputs)  # Looks must not tell compared texts apart.
    displays |= dict.fromkeys(outputs, alike)
    items = items | {"id": roles.one("id")} | settings.get("items", {}) | {"display": _filled(displays)}
    order = ("format", "title", "minutes", "pay", "items", "assign", "question", "block", "analysis")
    return _filled(dict.fromkeys(order) | settings | {"items": _filled(items)})


def _label(roles: Roles) -> Settings:
    key, system = roles.one("key"), roles.one("system")
    options = labelled_by(key, cells) if key and (cells := roles.cells(key)) else {}
    question: Settings = {"name": "label", "kind": "choice", "label": "Which label fits?"}
    question |= options or {"options": ["Yes", "No"]}
    if question["kind"] != "choice":
        question["label"] = "What is the answer?"
    return _one_at_a_time("Label the items", roles, [question], 5) | {"analysis": system and {"by": [system]}}


def _rate(roles: Roles) -> Settings:
    question = {"name": "quality", "kind": "", "label": "How good is it overall?"} | rated()
    return _one_at_a_time("Rate the quality", roles, [question], 6) | _by_system(roles)


def _mark(roles: Roles) -> Settings:
    errors: Settings = {"name": "errors", "kind": "spans", "label": "Mark every error.", "column": roles.one("output")}
    errors |= {"options": ["Minor", "Major"], "values": [1, 5]}
    errors |= {"hints": ["The meaning is still clear", "The meaning is changed or lost"]}
    score = {"name": "quality", "kind": "slider", "label": "How good is it overall?", "scale": [0, 100], "step": 1}
    seconds = 15 + reading_seconds(roles, roles.all(*SEEN))
    settings = _one_at_a_time("Mark the errors", roles, [errors, score | {"anchors": ["Useless", "Perfect"]}], seconds)
    return settings | _by_system(roles)


def _correct(roles: Roles) -> Settings:
    longest = max(map(len, roles.cells(*roles.all("output"))), default=0)
    question: Settings = {"name": "edit", "kind": "text", "label": "Correct the text.", "start": roles.one("output")}
    question |= {"help": "Change as little as it takes. If it is already right, leave it as it is."}
    question |= {"max_length": min(LONGEST_ANSWER, max(2_000, 2 * longest))}
    settings = _one_at_a_time(
        "Correct the texts", roles, [question], 15 + 3 * reading_seconds(roles, roles.all("output"))
    )
    return settings | {"block": [_main_block(roles.all("shown") or roles.all("output"))]} | _by_system(roles)


def _judge(roles: Roles) -> Settings:
    judge, rows = roles.one("judge"), len(roles.table.rows)
    question = {"name": "quality", "kind": "", "label": "How good is it overall?"}
    question |= judged_by(roles.cells(judge)) if judge else rated()
    settings = _one_at_a_time("Rate the quality", roles, [question], 6, min(rows, JUDGED_SAMPLE))
    settings["assign"] |= {"sample": JUDGED_SAMPLE} if rows > JUDGED_SAMPLE else {}
    checked = _filled({"question": "quality", "column": judge})
    return settings | {"analysis": {"judge": checked} | _by_system(roles)["analysis"]}


def _compare(roles: Roles) -> Settings:
    question = {"name": "vote", "kind": "pick", "label": "Which is better?", "tie": "They are about equally good"}
    return _side_by_side("Which is better?", roles, question, 2)


def _rank(roles: Roles) -> Settings:
    question = {
        "name": "order",
        "kind": "rank",
        "label": "Put them in order, from the best to the worst.",
        "ties": True,
    }
    return _side_by_side("Rank from best to worst", roles, question, 4)


def _chat(roles: Roles) -> Settings:
    talk = {
        "name": "talk",
        "kind": "chat",
        "label": "Talk with the assistant.",
        "models": SCRIPTED[:1],
        "turns": [2, 5],
    }
    rating = {"name": "quality", "kind": "", "label": "How good was the assistant?"} | rated()
    if roles.table.rows:
        return _one_at_a_time("Talk with an assistant", roles, [talk, rating], CHAT_SECONDS)
    return _without_items("Talk with an assistant", [talk, rating], 60 + CHAT_SECONDS, 20)


def _survey(roles: Roles) -> Settings:
    question = {"name": "use", "kind": "choice", "label": "How often do you use chat assistants?"}
    return _without_items("A short survey", [question | {"options": ["Most days", "Less often", "Never"]}], 180, 100)


def _without_items(title: str, questions: list[Settings], seconds: int, people: int) -> Settings:
    design = {"assign": {"people": people}, "question": questions, "block": [{"name": "main"}]}
    return {"title": title, **paid_for(seconds), **design}


def _one_at_a_time(title: str, roles: Roles, questions: list[Settings], seconds: float, items: int = 0) -> Settings:
    """`seconds` is the time that answering takes, after reading."""
    shown = roles.all(*SEEN)
    work = shared_out(items or len(roles.table.rows), seconds + reading_seconds(roles, shown), people=3)
    return {"title": title, **work, "question": questions, "block": [_main_block(shown)]}


def _side_by_side(title: str, roles: Roles, question: Settings, most: int) -> Settings:
    """Compare a row's columns if it has several outputs. Otherwise make sets of up to `most` rows."""
    shown, outputs, systems = roles.all("shown"), roles.all("output"), roles.all("system")
    items, size, reading = len(roles.table.rows), len(outputs), reading_seconds(roles, outputs)
    is_large, settings = items >= MANY_ROWS, Settings()
    if size > 1:
        question |= _filled({"columns": outputs, "systems": systems})
    else:
        within = roles.all("group") or shown
        together = median_low(Counter(tuple(row[column] for column in within) for row in roles.table.rows).values())
        size, appearances = max(2, min(most, together)), 2 if is_large else 4
        sets = {"within": within, "of": roles.one("system"), "text": outputs[0], "size": size}
        settings = {"items": {"sets": _filled(sets | {"appearances": appearances})}}
        items, reading = max(1, items * (appearances if together > size else 1) // size), reading * size
    people = size if is_large or size > 2 else 4  # A multiple of the size puts each text on each side equally often.
    work = shared_out(items, 3 * size + reading + reading_seconds(roles, shown), people)
    block = _filled({"name": "main", "show": [*shown, *outputs], "captions": _captions(shown)})
    return {"title": title, **work, **settings, "question": [question], "block": [block]}


def _main_block(shown: list[str]) -> Settings:
    return _filled({"name": "main", "show": shown, "captions": len(shown) > 1 and _captions(shown)})


def _captions(columns: list[str]) -> dict[str, str]:
    words = {column: " ".join(column.replace("_", " ").split()) or column for column in columns}
    return {column: text[0].upper() + text[1:] for column, text in words.items()}


def _by_system(roles: Roles) -> Settings:
    return {"analysis": {"leaderboard": {"of": system}} if (system := roles.one("system")) else {}}


def _filled(settings: Settings) -> Settings:
    return {name: value for name, value in settings.items() if value}


ONE_OUTPUT, SEVERAL_OUTPUTS = (*SEEN, "system", "id"), (*SEEN, "system", "group", "id")
GOALS = {
    "label": Goal(
        "Label",
        "Which class does each item belong to? You get labels, agreement, and accuracy against a key.",
        _label,
        ("shown", "key", "system", "id"),
        "shown",
    ),
    "rate": Goal("Rate", "How good is each output? You get mean scores, for each system.", _rate, ONE_OUTPUT, "output"),
    "compare": Goal(
        "Compare systems",
        "Which system is best? People vote between two unnamed outputs, and you get a leaderboard.",
        _compare,
        SEVERAL_OUTPUTS,
        "output",
        compares=True,
    ),
    "rank": Goal(
        "Rank",
        "How do several outputs line up? People put them in order, and you get a leaderboard.",
        _rank,
        SEVERAL_OUTPUTS,
        "output",
        compares=True,
    ),
    "mark": Goal(
        "Mark errors",
        "Where does a text go wrong? People mark words, and you get weighted errors for each system.",
        _mark,
        ONE_OUTPUT,
        "output",
        shows_characters=True,
    ),
    "correct": Goal(
        "Correct",
        "How much work does a text need? People edit it, and you get edit distances and times.",
        _correct,
        ONE_OUTPUT,
        "output",
    ),
    "chat": Goal(
        "Chat", "How does a live conversation with a model go? A table of topics is optional.", _chat, ("shown", "id")
    ),
    "survey": Goal("Survey", "What do people think or do? You ask questions, and need no table.", _survey),
    "judge": Goal(
        "Check a judge",
        "Can a model judge stand in for people? They rate a sample, and you get a test of the judge.",
        _judge,
        (*SEEN, "judge", "system", "id"),
        "output",
    ),
}
