"""The words with which a reply states, hedges or takes back an option. They match a text from `mentions.marked`."""

import re

from annotation.llm.mentions import MARK

NOUN = (
    r"(?:answer|label|rating|score|grade|choice|option|verdict|conclusion|decision|winner|(?<!the )response"
    r"|réponse|respuesta|antwort|ответ|答案|回答)"
)
BEST = (
    r"(?:(?:final|correct|right|best|better|overall|preferred|most (?:appropriate|accurate|suitable|likely))[ _]){0,2}"
)
IS = (
    r"(?: here| overall| to (?:the|this|your) question| ?\([^()\n]{1,30}\))?"
    r"(?: (?:is|(?:would|should|must) be)\b ?:?| ?[:=]| -(?= )|(?=\n))\s?"
)
FILLER = r"(?:(?:therefore|thus|clearly|definitely|actually|simply|an?|option|answer|choice):? ){0,2}\(?"
THEREFORE = r"(?:so|thus|therefore|hence|overall)"
WHAT = r"(?:it|this|(?:the|this) (?:response|text|answer|summary|reply))"
SENTENCE_START = r"(?:^|(?<=[.!?。] )|(?<=。))"
CUE = (
    rf"(?:(?:\b(?:the|my|our) |(?:{SENTENCE_START}|(?<=, ))(?:{THEREFORE} )?){BEST}{NOUN}{IS}"
    rf"|{SENTENCE_START}overall:\s"
    rf"|\bI(?: would| will|'d|'ll)? (?:(?:choose|pick|select|prefer|say|answer|go with|take that back):?"
    rf"|(?:give|rate|score) {WHAT}(?: as| a (?:rating|score) of)?:?)\s)"
)
STOP = r"\)? ?(?:[.!。।\n]|\Z)"
# A pause or a reason must follow, but not a condition, or another option as in "Yes, no, or maybe".
ALONE = (
    rf"(?=\)?(?: ?(?:[,.!;:。、।؛،—–\n(]|-(?!\w)|\Z)|(?<=\)) | (?:because|since|as|overall|over|for its|stars)\b))"
    rf"(?!\W{{0,3}}(?:(?:only |but only )?if|unless|or)\b|[-–/&|, ]{{0,3}}(?:and |to )?(?!\1){MARK})"
)
CONCLUSIONS = [
    re.compile(pattern, re.I | re.M)
    for pattern in (
        rf"{CUE}{FILLER}({MARK}){ALONE}",
        rf"\b{THEREFORE},? ({MARK})(?={STOP})",
        rf"(?<![\w)])({MARK})\)? (?:is|would be) (?:clearly )?"
        rf"(?:(?:the|my) {BEST}{NOUN}|(?:the )?(?:best|better|correct)|(?:a|the) better \w+)"
        rf"(?: overall| here| than {MARK})?(?={STOP}|,? (?:because|since|as|overall)\b)",
    )
]
# Such a sentence may only describe a text, so it counts in a reply that names no other option.
DESCRIPTION = re.compile(
    rf"{SENTENCE_START}(?:{WHAT}|{THEREFORE},? the [^.\n]{{1,80}}) (?:is|deserves) {FILLER}({MARK}){ALONE}", re.I | re.M
)
# Another option at the end of a later sentence may be a change of mind, unless it is only compared with.
LATER_VERDICT = re.compile(
    rf"(\b(?:same \w+ as|compared (?:to|with)|over|unlike|like|in|of|from|and) )?({MARK})(?={STOP})"
)
STANDING = re.compile(
    rf"{SENTENCE_START}(?:option |an? )?\(?({MARK})"
    rf"(?:{ALONE}|(?=,? (?:it|they) (?:is|are|does|do)(?: not|n't)?{STOP}))",
    re.I | re.M,
)
LIST_MARKER = re.compile(rf"(?:^|(?<=[.;] ))(?:option )?\(?({MARK}|\d{{1,2}})(?:[.):]| [-–]) (?=[^\n])", re.I | re.M)
FINAL = re.compile(r"\bfinal|take that back", re.I)
TURN = re.compile(rf"\b(?:but|however|wait|actually|{THEREFORE})\b|{NOUN}:", re.I)
PREAMBLE = re.compile(
    r"\A(?:(?:well|sure|okay|absolutely|(?:based on|according to) [^,.\n]{1,60})[,!.]\s|I (?:think|believe) )", re.I
)
CONDITION = re.compile(r"\b(?:if|unless|suppose|assuming)\b", re.I)
HEDGE = re.compile(
    r"\b(?:whether|maybe|perhaps|possibly|might|could|may|some|unsure|unclear|uncertain"
    r"|at first|initially|tempt\w+|thought|said|says|claims?|example|format)\b|不知|是否|无法",
    re.I,
)
DENIAL = re.compile(
    r"\b(?:not|never|neither|nor|cannot|unable|impossible|hardly|far from|doubt|than|no|wrong|incorrect|worse|worst"
    r"|least|less|except|rule out|pas|nicht|kein|не)\b|n't\b|\bnon[- ]$|[不没非未]是?$",
    re.I,
)
SECOND_THOUGHTS = re.compile(
    r"\b(?:wait|hmm+|oops|(?:take|scratch) that|on second thoughts?|on reflection|correction|I was wrong|my mistake"
    r"|I meant?|reconsider\w*|let me (?:re\w+|think|check|see))\b|(?:^|[.!,—] ?|but )actually\b",
    re.I | re.M,
)
SHORT_SENTENCE = re.compile(
    r"(?:I |it's |(?:it|they|both|(?:the|this|that)(?: \w+){0,3}) (?:is|are|seems?) (?:an? )?|[\w ]{1,40}: )?"
    rf"\(?({MARK})\)?(?: with (?:it|this|that)|的|です)?[.!。]?",
    re.I,
)
SYMBOL = re.compile(r"[A-Za-z]|[-+\d.]+")  # A letter or a number, which a sentence may use for something else.
LIST = re.compile(
    rf"(?:\A|{CUE})((?:(?:\d{{1,2}}[.)] )?{MARK}(?:[\s,;、&]{{1,3}}(?:and )?(?=(?:\d{{1,2}}[.)] )?{MARK}))?){{1,200}})"
    rf"(?={STOP}|,? because\b)",
    re.I | re.M,
)
ANSWER_FIELD = re.compile(rf"{BEST}{NOUN}s?", re.I)
