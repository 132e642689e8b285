"""Every fixed phrase on participant pages. A study replaces any of them under `[phrases]`."""

from annotation.design.feedback_phrases import FEEDBACK_PHRASES

PHRASES = {
    "about_minutes": "About {minutes} min",
    "payment": "Payment: {base}",
    "bonus": "Bonus: {per_correct} for each correct answer",
    "consent_title": "Before you start",
    "consent": (
        "You are invited to take part in a research study. You will read short texts and answer questions about "
        "them.\n\n"
        "We record your answers, how long they take, and whether you paste text or leave the page. Your answers are "
        "stored under a random code, and may be published without anything that identifies you.\n\n"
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
    "rehearsal": "Rehearsal: these answers are not part of the study, and are not paid.",
    **FEEDBACK_PHRASES,
}

# For pages that are shown when the study is unknown or cannot be read, so that no study can replace them.
FALLBACK_PHRASES = {
    "not_found_title": "There is no study at this address",
    "not_found": "Please check that you copied the whole link, or ask the person who sent it.",
    "unavailable_title": "The study is unavailable for a moment",
    "unavailable": "Your earlier answers are safe. Please reload this page in a minute.",
    "send_again": "Send it again",
    "too_large_title": "That is too much text",
}
