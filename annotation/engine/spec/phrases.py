"""Every fixed phrase on participant pages. A study replaces any of them under `[phrases]`."""

import tomllib
from functools import cache
from pathlib import Path

from annotation.engine.spec.privacy_phrases import PRIVACY_PHRASES

TRANSLATIONS = Path(__file__).with_name("translations")
_FOLDERS = [TRANSLATIONS]
ONLY_WITH: dict[str, str] = {}  # For a phrase that only some studies show, the section that those have.

PHRASES = {
    "about_minutes": "About {minutes} min",
    "money": "{amount}",  # Or from {whole}, {cents} and {currency}.
    "payment": "Payment: {base}",
    "bonus": "Bonus: {per_correct} for each correct answer",
    "consent_title": "Before you start",
    "consent": (
        "You are invited to take part in a research study. You will read short texts and answer questions about "
        "them.\n\n"
        "Your answers are stored under a random code, and may be published without your id.\n\n"
        "Taking part is voluntary. You can stop at any time by closing this page."
    ),
    "time_limit": "Once you start, your place is held for {time_limit} minutes.",
    "consent_changed": "This information has changed since you opened it. Please read it again.",
    "agree": "I agree, start the study",
    "decline": "I do not agree",
    "contact": "Questions about this study:",
    "instructions_title": "Instructions",
    "instructions_again": "Read the instructions again",
    "next": "Continue",
    "finish": "Finish",
    "progress": "{position} of {total}",
    "progress_label": "Progress",
    "trial_title": "Question",
    "survey_title": "A few questions",
    "side": "Text",
    "side_letters": "A B C D E F",
    "optional": "optional",
    "choose_many": "Choose all that apply.",
    "at_least": "At least {length} characters.",
    "not_saved": "Nothing on this page is saved yet. Please check the marked questions.",
    "choose_one": "Please choose an answer.",
    "write_something": "Please write an answer.",
    "too_short": "Please write at least {length} characters.",
    "too_long": "Please shorten this to {length} characters.",
    "try_again": "That was not quite right. Please read the instructions again, and try once more.",
    "already_answered": "You had already answered that page, and your first answer stands.",
    "correct": "Correct",
    "incorrect": "Incorrect",
    "your_answer": "Your answer:",
    "saving": "Saving…",
    "offline": "Your answer is not saved yet: the server cannot be reached. We keep trying, so leave this page open.",
    "retrying": "Your answer is not saved yet, because of a fault on our side. We keep trying: leave this page open.",
    "server_error": "Your answer is not saved yet, because of a fault on our side. Please send it again in a moment.",
    "too_large": "Your answer is too long to be saved. Please shorten it, and send it again.",
    "done_title": "Thank you",
    "done": "You have finished, and your answers are saved.",
    "screened_out": "This study is not a match for you, so it ends here. Thank you for your time.",
    "code": "Your completion code",
    "declined_title": "You have not joined the study",
    "declined": "Nothing about you was stored. You can close this page.",
    "full_title": "This study is full",
    "full": "Every place is taken at the moment. Thank you for your interest.",
    "closed_title": "This study is closed",
    "closed": "It is not taking participants now. Thank you for your interest.",
    "repeat_title": "You have already taken part",
    "repeat": "Each person can take this study once, so there is nothing more to do here. Thank you.",
    "ended_title": "This attempt has ended",
    "ended": "It cannot be continued. Thank you for your time.",
    "bad_link_title": "This link is damaged",
    "bad_link": "The participant id in it cannot be used. Please open the link exactly as you were given it.",
    "preview": "This is a preview. Accept the task on the site that lists it, and the study starts.",
    "excluded_title": "This study is for new participants",
    "excluded": "You took part in a related study, so you cannot take this one. Thank you for your interest.",
    "return_code": "Your code for leaving the study",
    "paid_bonus": "Bonus for correct answers. Thank you for taking part.",
    "paid_top_up": "Top-up for your time. Thank you for taking part.",
    "paid_manual": "Extra payment. Thank you for taking part.",
    "paid_other": "Payment. Thank you for taking part.",
    "rehearsal": "Rehearsal: these answers are not part of the study, and are not paid.",
    "unavailable_title": "The study is unavailable for a moment",
    "unavailable": "Your earlier answers are safe. Please reload this page in a minute.",
    "too_often": "This page was requested over {most} times in a minute. Please wait a minute, and try again.",
    "send_again": "Send it again",
    "too_large_title": "That is too much text",
    **PRIVACY_PHRASES,
}

# For an address that belongs to no study, so that none can replace them.
FALLBACK_PHRASES = {
    "not_found_title": "There is no study at this address",
    "not_found": "Please check that you copied the whole link, or ask the person who sent it.",
}


def register(english: dict[str, str], translations: Path, section: str = "") -> None:
    """Add a feature's phrases, and its folder of files such as fr.toml. Name a `section` if they need one."""
    PHRASES.update(english)
    ONLY_WITH.update(dict.fromkeys(english, section) if section else {})
    _FOLDERS.append(translations)
    translated.cache_clear()


@cache
def translated(language: str) -> dict[str, str]:
    """The phrases that ship for a language tag. `fr-CA` gets those of `fr`."""
    files = (folder / f"{language.lower().partition('-')[0]}.toml" for folder in _FOLDERS)
    tables = (tomllib.loads(file.read_text(encoding="utf-8")) for file in files if file.exists())
    return {name: phrase for table in tables for name, phrase in table.items()}
