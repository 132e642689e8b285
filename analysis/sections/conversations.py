"""How the live chats went with each model: their length, failures, reports and waits."""

import json
from collections.abc import Iterator

import pandas as pd

from analysis.data.blocks import chats_of
from analysis.data.dataset import Dataset
from analysis.data.traits import Json
from analysis.sections.parts import Column, Part, Row, Section, Table, Text
from analysis.stats.estimates import NotDefined
from studytext.wording import counted, listed, quoted

SCRIPTED = "scripted:"
CONVERSATION = ["participant", "block", "item"]
COLUMNS = [
    *(Column("question", "Chat"), Column("model", "Model"), Column("source", "Replies were")),
    *(Column("conversations", "Chats", "count"), Column("turns", "Mean turns", "number", 1)),
    *(Column("replies", "Replies", "count"), Column("truncated", "Cut off", "count")),
    *(Column("failures", "Failed calls", "count"), Column("lost", "Never came", "count")),
    *(Column("reported", "Reported", "count"), Column("wait", "Median wait", "seconds")),
    Column("wait_p95", "95th percentile", "seconds"),
]
NOTE = (
    "Everyone who began a chat is counted, in the analysis or not, since a failure or a report ends a person’s part. A "
    "turn is a message from the person. A failed or refused call is tried again, and a reply never came if every try "
    "failed. One that was cancelled because the attempt ended is not counted. A wait runs from the person’s message "
    "until the reply was whole."
)
NOT_LIVE = "were scripted: no model wrote them, so the results say nothing about any model."


def build(data: Dataset) -> Section | None:
    messages = data.table("messages")
    if (replies := messages[messages["role"] == "assistant"]).empty:
        return None
    is_scripted = replies["model"].str.startswith(SCRIPTED) | (replies["kind"] == "simulated")
    replies = replies.assign(source=is_scripted.map({True: "scripted", False: "live"}))
    rows = [
        {"question": name, "model": model, "source": source} | _counts(own)
        for (name, model, source), own in replies.groupby(["question", "model", "source"])
    ]
    scripted = list(_scripted(replies[is_scripted], len(replies)))
    parts: list[Part] = [Text(text, warning=True) for text in scripted]
    parts.append(Table("conversations", "Conversations with each model", COLUMNS, rows, NOTE, len(rows) > 12))
    held = [_settings(name, chat) for name, chat in chats_of(data.design).items() if name in set(replies["question"])]
    return Section("Conversations", parts, methods=" ".join([*held, *scripted]))


def _counts(replies: pd.DataFrame) -> Row:
    came = replies[replies["outcome"].isin(["answered", "truncated"])]
    turns, waits = replies.groupby(CONVERSATION)["turn"].max(), came["wait_ms"].dropna() / 1000
    none = NotDefined("no reply was timed")
    return {
        "conversations": len(turns),
        "turns": float(turns.astype(float).mean()),
        "replies": len(came),
        "truncated": int((came["outcome"] == "truncated").sum()),
        "failures": int(replies["failures"].sum()),
        "lost": int(replies["outcome"].isin(["failed", "refused"]).sum()),
        "reported": int(replies["reported"].sum()),
        "wait": waits.median() if len(waits) else none,
        "wait_p95": waits.quantile(0.95) if len(waits) else none,
    }


def _scripted(replies: pd.DataFrame, total: int) -> Iterator[str]:
    if len(replies) == total:
        yield f"The replies in the chats {NOT_LIVE}"
    elif len(replies):
        yield f"The replies of {listed(sorted(replies['model'].unique()))} were scripted, and no model wrote them."


def _settings(name: str, chat: Json) -> str:
    models, at_once, (fewest, most) = chat["models"], chat.get("at_once", 1), chat.get("turns", (1, 5))
    whom = listed(models) if len(models) == at_once else f"{at_once} of {listed(models)}, as the plan drew them"
    whom += ", side by side and under hidden names" * (at_once > 1)
    length = counted(most, "message") if fewest == most else f"{fewest} to {most} messages"
    details = [f"the system prompt {quoted(chat['system'])}" if chat.get("system") else "no system prompt"]
    details += [f"temperature {chat['temperature']:g}"] if chat.get("temperature") is not None else []
    details += [f"at most {chat['max_tokens']:,} output tokens"] if chat.get("max_tokens") else []
    details += [f"{key} = {json.dumps(value)}" for key, value in (chat.get("parameters") or {}).items()]
    text = f"In the chat {quoted(name)}, people sent {length} to {whom}, with {listed(details)}.".replace(".”.", ".”")
    text += " The model spoke first." * bool(chat.get("opening"))
    follow = chat.get("follow")
    return f"{text} Every model went on from the reply that {quoted(follow)} favoured." if follow else text
