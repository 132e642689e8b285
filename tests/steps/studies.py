"""Small studies with steps and conditions."""

ROWS = [{"id": str(n), "text": f"Sentence {n}.", "advice": f"Secret advice {n}", "label": "Yes"} for n in (1, 2)]
ARMS = '[[arm]]\nname = "on"\n[[arm]]\nname = "off"\n'


def choice(name, more="", label=None):
    label = label or f"{name.capitalize()}?"
    return f'[[question]]\nname = "{name}"\nkind = "choice"\nlabel = "{label}"\noptions = ["Yes", "No"]\n{more}\n'


def text(name, more=""):
    return f'[[question]]\nname = "{name}"\nkind = "text"\nlabel = "{name.capitalize()}?"\n{more}\n'


def block(*steps, name="main", more='show = ["text"]'):
    return f'[[block]]\nname = "{name}"\n{more}\n' + "".join(f"[[block.step]]\n{step}\n" for step in steps)


KEY = 'gold = { column = "label" }'
SECOND = 'show = ["advice"]\ntext = "You said {answer.first}."\nask = ["final"]\n'
ADVICE = choice("first", KEY) + choice("final", KEY) + block('ask = ["first"]', SECOND)
ONLY_AFTER_YES = ADVICE + 'when = { first = ["Yes"] }\n'
ON_ONE_PAGE = choice("first") + text("why", 'when = { first = ["No"] }') + block()
