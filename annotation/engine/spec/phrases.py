"""Every fixed phrase on participant pages. A study replaces any of them under `[phrases]`."""

import tomllib
from functools import cache
from pathlib import Path

TRANSLATIONS = Path(__file__).with_name("translations")
_FOLDERS = [TRANSLATIONS]
# For a phrase that only some studies show, the section or the trait of the design that those have.
ONLY_WITH = dict.fromkeys(("begin_title", "begin", "only_if", "hidden_answer"), "responds")
ONLY_WITH |= dict.fromkeys(("wait", "wait_over", "too_soon"), "has_waits")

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
    "side_letters": "A B C D E F G H I",
    "optional": "optional",
    "choose_many": "Choose all that apply.",
    "at_least": "At least {length} characters.",
    "not_saved": "Nothing on this page is saved yet. Please check the marked questions.",
    "choose_one": "Please choose an answer.",
    "write_something": "Please write an answer.",
    "too_short": "Please write at least {length} characters.",
    "too_long": "Please shorten this to {length} characters.",
    "number_needed": "Please give a number, such as 12 or 1250.5.",
    "number_in_scale": "Please give a number from {low} to {high}.",
    "number_in_steps": "Please give the number in steps of {step}.",
    "number_how": "Press the line, or type a number.",
    "number_unset": "Not set",
    "rank_how": "Give each a rank. 1 is the first place.",
    "rank_drag": "Or drag them into order.",
    "rank_ties": "Several can share a rank.",
    "rank_move": "Move {text}, with the up and down arrow keys",
    "rank_moved": "{text} has rank {rank}.",
    "rank_every": "Please give a rank to each.",
    "rank_no_ties": "Please use each rank only once.",
    "rank_first": "Please give rank 1 to at least one.",
    "best_worst_best": "Best",
    "best_worst_worst": "Worst",
    "best_worst_same": "Please choose two different ones.",
    "spans_how": "Select words in the text, or tap the first and then the last.",
    "spans_keys": "In the text, the arrow keys move between words, Shift selects several, and Enter marks them.",
    "spans_how_to_quote": "For each mark, copy the words from the text.",
    "spans_text": "Text to mark",
    "spans_mark": "Mark",
    "spans_quote": "The words",
    "spans_occurrence": "Which time they come: 1 for the first, 2 for the second",
    "spans_option": "Type",
    "spans_category": "Category",
    "spans_missing": "Something is missing",
    "spans_none": "There is nothing to mark",
    "spans_more": "I need room for more marks",
    "spans_more_given": "There is room for more marks below.",
    "spans_unfinished": "Not finished",
    "spans_done": "Done",
    "spans_change": "Change",
    "spans_remove": "Remove",
    "spans_removed": "The mark was removed.",
    "spans_needed": "Please mark something, or say that there is nothing to mark.",
    "spans_not_both": "Please either mark something or say that there is nothing to mark, and not both.",
    "spans_no_words": "Each mark needs either words from the text, or to say that something is missing.",
    "spans_not_found": "“{words}” is not in the text. Please copy the words exactly.",
    "spans_recurs": "“{words}” comes {times} times in the text. Please say which one you mean.",
    "spans_no_option": "Please choose a type for “{words}”.",
    "spans_no_category": "Please choose a category for “{words}”.",
    "spans_twice": "The same mark is there twice. Please remove one.",
    "spans_too_many": "Please keep at most {most} marks.",
    "chat_system": "System",
    "chat_user": "User",
    "chat_assistant": "Assistant",
    "chat_tool": "Tool",
    "begin_title": "Ready to start?",
    "begin": "Press the button when you are ready.",
    "only_if": "Answer this only if you answered {answers} to “{question}”",
    "hidden_answer": "[your earlier answer]",
    "wait": "You can continue in {seconds} s.",
    "wait_over": "You can continue now.",
    "too_soon": "Nothing on this page is saved yet. Please stay on it a little longer, and then continue.",
    "talk_title": "Conversation",
    "talk_side": "Assistant",
    "talk_you": "You",
    "talk_message": "Your message",
    "talk_send": "Send",
    "talk_keys": "Enter sends it. Shift and Enter start a new line.",
    "talk_finish": "End the conversation",
    "talk_needed": "Messages to send before you can end the conversation: {count}.",
    "talk_left": "Messages that you can still send: {count}.",
    "talk_over": "You have sent the last message that this conversation allows.",
    "talk_write": "Please write a message.",
    "talk_writing": "The reply is being written. This wait does not count towards your time.",
    "talk_retrying": "No usable reply came, so we are trying again. Your message is saved.",
    "talk_wait": "This is not sent yet. Please wait for the reply, and then send it.",
    "talk_not_sent": "This conversation has moved on in another window, so your latest message was not sent.",
    "talk_check": "Look for the reply",
    "talk_cut_off": "The reply reached its longest allowed length.",
    "talk_followed": "The conversation goes on from this reply.",
    "talk_report": "Report a reply and stop",
    "talk_report_about": (
        "If a reply is offensive or harmful, or upsets you, you can stop here. That ends the study for you, and you "
        "are paid in full."
    ),
    "talk_report_which": "Which reply?",
    "talk_report_why": "What was wrong with it?",
    "talk_report_send": "Report it and stop",
    "talk_reported": "We are sorry about that reply, and a researcher will read your report. You are paid in full.",
    "talk_failed": (
        "The conversation cannot go on, because of a fault on our side. That ends the study for you, and you are paid "
        "in full."
    ),
    "talk_private_title": "Please use your first browser",
    "talk_private": (
        "This page shows your conversation, which an id alone does not open. Open the study in the browser where you "
        "started it, or use the private link that you got then."
    ),
    "talk_scripted": "The replies in this conversation are scripted. No language model writes them.",
    "talk_sent": (
        "What you write in the conversation is stored, and is sent without your id to a language model. It is run by: "
        "{providers}. Please write nothing that could identify you. Withdrawing does not erase what was already sent."
    ),
    "talk_answers_sent": "The model is also sent some of your earlier answers.",
    "talk_own_server": "the researchers, on their own server",
    "talk_may_stop": "A reply can be wrong or offensive. You can report one and stop, and you are then paid in full.",
    "image_alt": "The image for this question",
    "image_enlarge": "Enlarge the image",
    "image_close": "Close",
    "image_broken": "The image could not be loaded. Please reload this page.",
    "audio_recorded": "We also record how often you play each recording, and whether you hear it to the end.",
    "audio_label": "Recording",
    "audio_listen": "Please listen to the end before you answer.",
    "audio_heard": "Heard to the end.",
    "audio_broken": "The recording could not be loaded. Please reload this page.",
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
    "recorded_title": "What is recorded",
    "recorded": (
        "We record your answers, the id that you arrive with, how long each page takes, and whether you paste text or "
        "leave the tab. We also look for very fast answers, the same answer throughout, and text that is nearly the "
        "same as another person's. These are only for a researcher to review: none of them stops you or changes your "
        "pay by itself."
    ),
    "cookie": (
        "When you agree, we set one cookie, so that this browser can return to where you were. It lasts six months. "
        "An answer that you have not sent yet is kept in this browser, so that you can come back to it."
    ),
    "sent_to_model": (
        "The feedback that you write is sent, without your id, to a language model, which another company may run."
    ),
    "may_withdraw": (
        "You can withdraw on any page, or later with a private link that you get when you start. That erases your "
        "answers, and you keep any pay that you have earned."
    ),
    "withdraw_link": "Withdraw from this study",
    "keep_link": "To withdraw later, save this link. It is yours alone, so please do not share it.",
    "own_id": "Your id in this study:",
    "withdraw_title": "Withdraw from this study?",
    "withdraw": (
        "This erases your answers and everything that was made from them, and cannot be undone. We keep your id, and "
        "a record that you agreed to take part and withdrew. Results that were already shared cannot be taken back."
    ),
    "withdraw_finished": "You keep any pay that you have earned.",
    "withdraw_unfinished": "You will not be able to finish the study, or to earn the pay for finishing it.",
    "withdraw_no": "Keep my answers",
    "withdraw_yes": "Withdraw and erase my answers",
    "withdrawn_title": "You have withdrawn",
    "withdrawn": "Your answers are erased. You keep any pay that you have earned.",
    "ask_link": "Took part earlier? Ask to withdraw",
    "ask_title": "Ask to withdraw",
    "ask": (
        "If you saved the private link that you got when you started, it erases your answers at once. Without it, "
        "give your id or your completion code here, and a researcher will confirm the request. You keep any pay that "
        "you have earned."
    ),
    "ask_label": "Your id or completion code",
    "ask_missing": "Please write your id, as the study or the site that invited you shows it.",
    "ask_shared_code": "Everyone gets that code, so it cannot find your answers. Please write your id instead.",
    "ask_send": "Send the request",
    "asked_title": "Thank you",
    "asked": (
        "If someone took part with that id or code, the researchers now have the request. They may contact you to "
        "confirm it, and the answers are erased when they do. A mistyped id reaches nobody, so please check yours."
    ),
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
