"""A study with two arms, its follow-up, and people who take them."""

from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from tests.support.studies import answer, load_folder

HEAD = 'format = 1\ntitle = "A wave"\nminutes = 1\npay = { base = "0.50" }\n'
ARMS = 'arm = [{ name = "a" }, { name = "b" }]\n'
RANDOM = "5f3c9a1b2d4e6f7081a2b3c4"  # An id that nobody could guess.
FIRST = """
[[question]]
name = "belief"
kind = "text"
label = "What do you believe?"

[[question]]
name = "sure"
kind = "choice"
label = "Are you sure?"
options = ["Yes", "No"]

[[block]]
name = "main"
"""
SECOND = """
[[question]]
name = "still"
kind = "choice"
label = "You wrote: {answer.belief} Do you still think so?"
options = ["Yes", "No"]

[[block]]
name = "main"
"""


class Pair:
    def __init__(self, folder):
        self.folder = folder

    def write(self, slug, body, *, follows="", days=10, people=2, arms=ARMS, recruit=""):
        rules = [f'follows = {{ study = "{follows}", after_days = {days} }}'] * bool(follows) + [recruit] * bool(
            recruit
        )
        (folder := self.folder / slug).mkdir(exist_ok=True)
        settings = f"assign = {{ people = {people} }}\n{arms}recruit = {{ {', '.join(rules)} }}\n"
        (folder / "study.toml").write_text(HEAD + settings + body, encoding="utf-8")
        return folder

    def first(self, body=FIRST, user=None, **options):
        self.one = load_folder(self.write("one", body, **options), user=user)
        return self.one

    def second(self, body=SECOND, user=None, **options):
        self.two = load_folder(self.write("two", body, **{"follows": "one"} | options), user=user)
        return self.two

    def third(self, body=SECOND, **options):
        return load_folder(self.write("three", body, **{"follows": "two", "days": 0} | options))

    def both(self, *finishers, **options):
        """Load both, have these people finish the first, and return the second's link."""
        self.first(user=options.get("user"))
        self.done = {name: finish(self.one, name) for name in finishers}
        return launch_link(self.second(**options))


def finish(study, name):
    def choose(page):
        return {field.name: [belief_of(name) if field.name == "belief" else "Yes"] for field in page.fields}

    answer(attempt := claim(launch_link(study), name), choose=choose)
    attempt.refresh_from_db()
    return attempt


def belief_of(name):
    return f"Tea cures {name[::-1]}itis."
