"""Studies of several systems' outputs, and people whose choices follow a known order."""

from tests.support.studies import first_answers

SYSTEMS = ("alder", "birch", "cedar", "dogwood")  # The best first.
VOTE = '[[question]]\nname = "vote"\nkind = "pick"\nlabel = "Which?"\ntie = "Same"\n'
ORDER = '[[question]]\nname = "order"\nkind = "rank"\nlabel = "Rank them."\n'
ENDS = '[[question]]\nname = "ends"\nkind = "best_worst"\nlabel = "Which?"\n'
GOOD = (
    '[[question]]\nname = "good"\nkind = "likert"\nlabel = "Good?"\noptions = ["1", "2", "3", "4"]\neach = "response"\n'
)
SHOW = '[[block]]\nname = "main"\nshow = ["prompt", "response"]\n'


def outputs(prompts=3, systems=SYSTEMS):
    """A text gives its system's place in the order, and not its name."""
    return [
        {"prompt": f"Request {n}", "system": system, "response": f"Grade {place} for {n}."}
        for n in range(prompts)
        for place, system in enumerate(systems)
    ]


def of_sets(question=VOTE, items=None, size=2, appearances=3, more="", **options):
    """The arguments of `write_study`."""
    sets = f'within = "prompt", of = "system", text = "response", size = {size}, appearances = {appearances}'
    head = f'format = 1\ntitle = "Systems"\nminutes = 3\nitems = {{ file = "items.csv", sets = {{ {sets} }} }}\n'
    return {"head": head, "items": items or outputs(), "body": question + SHOW + more, "people": size} | options


def grades(page):
    """Each side's grade, by its letter."""
    texts = repr(page).split("Grade ")[1:]
    return dict(zip("ABCDEFGHI", (int(text.split()[0]) for text in texts), strict=False))


def by_grade(page):
    """Answer as someone who always prefers the lower grade."""
    if not page.fields:
        return first_answers(page)
    sides = grades(page)
    order = sorted(sides, key=sides.get)
    given = {"vote": order[:1], "ends.best": order[:1], "ends.worst": order[-1:]}
    given |= {f"order.{side}": [str(rank)] for rank, side in enumerate(order, 1)}
    return given | {f"good.{side}": [str(max(1, 4 - grade))] for side, grade in sides.items()}
