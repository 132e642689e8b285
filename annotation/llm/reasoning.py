"""Removes the reasoning that a server has left in a reply."""

import re

TAG = r"(?:think(?:ing)?|thoughts?|reasoning|reflection|scratchpad|seed:think)"
# As Qwen and DeepSeek, Mistral, Kimi, OpenThinker, gpt-oss, Gemma, Granite and Ollama's terminal write them.
OPENS = (
    rf"<{TAG}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|?>(?:analysis|thought)"
    r"|\AHere is my thought process:|\AThinking\.\.\.$"
)
CLOSES = (
    rf"</{TAG}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>|assistantfinal|<channel\|>"
    r"|^Here is my response:|^\.\.\.done thinking\."
)
MARK = re.compile(rf"{OPENS}|(?P<closes>{CLOSES})", re.I | re.M)
WRAPPING = re.compile(r"<\|(?:(?:begin|end)_of_solution|return|end)\|>")


def starts_unmarked(text: str) -> bool:
    """Whether it starts with reasoning whose opening mark was in the prompt. Until that ends, it looks like a reply."""
    first = MARK.search(text)
    return bool(first and first["closes"] and text[: first.start()].strip())


def without_thinking(text: str) -> str:
    """What follows the reasoning, whose opening mark may have been in the prompt. Blank if it never ends.

    If nothing follows, it is what came before: some models answer first.
    """
    marks = list(MARK.finditer(text))
    if not marks or not marks[-1]["closes"]:
        return "" if marks else text
    before = "" if marks[0]["closes"] else text[: marks[0].start()]
    return WRAPPING.sub("", text[marks[-1].end() :]).strip() or before.strip()
