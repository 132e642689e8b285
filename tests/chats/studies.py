"""Small studies with a live chat."""

from annotation.models import Message

HEAD = """format = 1
title = "A small study"
minutes = 3
time_limit_minutes = 10
pay = { base = "0.50" }
"""
VOTE = '[[question]]\nname = "vote"\nkind = "pick"\nlabel = "Which?"\ntie = "Tie"\n'
SCORE = '[[question]]\nname = "score"\nkind = "slider"\nlabel = "How good?"\neach = "talk"\n'
BELIEF = '[[question]]\nname = "belief"\nkind = "text"\nlabel = "What do you believe?"\nmax_length = 100\n'
BLOCK = '[[block]]\nname = "main"\n'
TWO = 'models = ["openai:first", "openai:second"]\nat_once = 2\n'


def question(name, kind, more=""):
    return f'[[question]]\nname = "{name}"\nkind = "{kind}"\nlabel = "{name}?"\n{more}\n'


def chat(settings='models = ["openai:first"]\n', before="", after="", block="", turns="[1, 2]"):
    talk = f'[[question]]\nname = "talk"\nkind = "chat"\nlabel = "Talk."\nturns = {turns}\n{settings}\n'
    return before + talk + after + BLOCK + block


def said(*fields):
    return list(Message.objects.order_by("pk").values_list(*fields or ("turn", "side", "text", "outcome")))
