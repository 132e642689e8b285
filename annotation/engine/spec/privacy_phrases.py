"""The fixed phrases that say what is recorded, and those of withdrawing."""

PRIVACY_PHRASES = {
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
