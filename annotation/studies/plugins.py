"""What participants read in a study that has waves."""

from pathlib import Path

from annotation.engine.spec import phrases

PHRASES = {
    "wave_linked": "Your answers are linked to those that you gave in the earlier part of this study.",
    "wave_not_yet_title": "This part is not open for you yet",
    "wave_not_yet": "Thank you for coming back. You can start from {when}. Please open this link again then.",
    "wave_not_for_you_title": "This study continues an earlier one",
    "wave_not_for_you": (
        "It is only for people who finished the earlier part, and we cannot find you among them. If you did finish "
        "it, please check that you are using the same id or account. Thank you for your interest."
    ),
    "wave_who_title": "Welcome back",
    "wave_who": (
        "This study is for people who finished its earlier part. Please open this link in the browser that you used "
        "then, or give the id that its last page showed."
    ),
    "wave_who_label": "Your id in the earlier part",
    "wave_who_send": "Continue",
    "wave_own_link_title": "Please use your personal link",
    "wave_own_link": (
        "To keep your earlier answers private, please open the link that the researchers sent to you, or use the "
        "browser in which you took the earlier part. If you cannot, please ask the researchers for your link."
    ),
    "wave_wait_title": "Please try again in a few minutes",
    "wave_wait": "Too many unknown ids were tried at this address. This pause keeps people's earlier answers private.",
    "wave_withdraw": "This study has several parts. Withdrawing covers every part that you have taken.",
    "wave_withdraw_asks": (
        "This study has several parts, and you began this one with only your id. So your answers to this part are "
        "erased at once, and the researchers erase the rest when they have checked that the request is yours."
    ),
    "wave_withdrawn_in_part_title": "You have withdrawn",
    "wave_withdrawn_in_part": (
        "Your answers to this part are erased, and the researchers have your request to erase the rest. To erase "
        "them at once, open the private link from the first part. You keep any pay that you have earned."
    ),
}

phrases.register(PHRASES, Path(__file__).with_name("translations"), "is_follow_up")
