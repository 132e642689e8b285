"""A kind of question that the app does not have: free text, whose JSON differs from its cell."""

from annotation.engine.questions import Question
from annotation.engine.questions.base import Unusable


class Bullets(Question):
    """A list of points, one on each line."""

    template = "bullets.html"
    holds_free_text = True

    def parse(self, asked, values):
        if len(values) != 1:
            raise Unusable(asked.context.words["write_something"])
        return {"points": [line.strip() for line in values[0].splitlines() if line.strip()]}

    def cell(self, answer):
        return " / ".join(answer["points"])

    def simulate(self, asked, mind):
        return [f"First point\nPoint {mind.own.randrange(100)}"]
