"""The limits, from the constants that enforce them."""

from annotation.api import guards
from annotation.authoring import archive, isolation
from annotation.authoring.admin.designing import MOST_SIMULATED
from annotation.core.admin import login
from annotation.core.rate_limits import LocalRate, Rate
from annotation.engine import compiler, platforms
from annotation.engine.planning import items, plan, sets
from annotation.engine.questions import chat, spans, text
from annotation.engine.spec import studyfile
from annotation.engine.tables.limits import LIMITS
from annotation.importing import choosing, uploaded
from annotation.modelruns.chat import worker
from annotation.participation.views import entry, walking
from annotation.recruiting.recruitments import MOST_INVITATIONS
from tools.markdown import document, table

STUDY = {
    "Characters in `study.toml`": studyfile.LONGEST_FILE,
    "Characters in a consent text, instructions or a debrief": compiler.LONGEST_TEXT,
    "Items, after `join` and `fill`": items.MAX_ITEMS,
    "Characters in an item's id": items.LONGEST_ID,
    "Sets of outputs": sets.MOST_SETS,
    "Places": plan.MAX_SLOTS,
    "Screens for one person": plan.MAX_SCREENS_EACH,
    "Screens in all": plan.MAX_SCREENS,
    "Characters in a participant's id": platforms.LONGEST_ID,
    "Invitations": MOST_INVITATIONS,
    "Characters in a text answer or a chat message": text.LONGEST_ANSWER,
    "Characters in a text to be marked": spans.LONGEST_TEXT,
    "Marks in one answer": spans.MOST_MARKS,
    "Models in a chat": chat.MOST_MODELS,
    "Models side by side": chat.MOST_AT_ONCE,
    "Messages from a person in one chat": chat.MOST_TURNS,
    "Calls for chats that one worker has open": worker.MOST_AT_ONCE,
}
BROWSER = {
    "Bytes in an uploaded file": archive.MOST_UPLOAD_BYTES,
    "Files in a zip": archive.MOST_FILES,
    "Entries in a zip, counting those that are skipped, such as `.git`": archive.MOST_ENTRIES,
    "Bytes in an unpacked zip, or in a draft's items": archive.MOST_FOLDER_BYTES,
    "Seconds to read a table or check a draft": isolation.MOST_SECONDS,
    "Bytes of memory for that, on Linux": isolation.MOST_MEMORY,
    "Columns in an imported table": choosing.MOST_COLUMNS,
    "Seconds to build an import's report": uploaded.MOST_SECONDS,
    "Bytes of memory for that report, on Linux": uploaded.MOST_MEMORY,
    "Simulated people": MOST_SIMULATED,
}
RATES: dict[str, Rate | LocalRate] = {
    "Requests for one page of one attempt, in each web process": walking.REPEATS,
    "The same, while a model's reply is awaited": walking.POLLS,
    "Unknown ids tried at a follow-up": entry.GUESSES,
    "Failed log-ins for a username, from browsers that have not logged in as it": login.BY_USERNAME,
    "Failed log-ins for a username, from browsers that have": login.BY_KNOWN,
    "Failed log-ins for all usernames together, from unknown browsers": login.BY_STRANGERS,
    "API requests by one account": guards.REQUESTS,
    "API downloads under `export/` by one account": guards.EXPORTS,
}


def page() -> str:
    intro = "[Troubleshooting](troubleshooting.md#size-and-memory) says what happens past a limit."
    rates = ([name, f"{rate.most:,} in {rate.seconds} seconds"] for name, rate in RATES.items())
    sections = {
        "Each table, the media, and each screen's answers": _table({u.capitalize(): n for u, n in LIMITS.items()}),
        "A study": _table(STUDY),
        "In the admin only": _table(BROWSER),
        "Rates": table(["What", "At most"], rates),
    }
    return document("Limits", intro, (f"## {heading}\n\n{rows}" for heading, rows in sections.items()))


def _table(limits: dict[str, int]) -> str:
    return table(["What", "At most"], ([name, f"{most:,}"] for name, most in limits.items()))
