"""A participant with no JavaScript, and by default no cookies, who sends what the page's own form holds."""

from html.parser import HTMLParser
from urllib.parse import urlencode

from django.test import Client


class Shown(HTMLParser):
    """A page, read through the hooks that participant pages promise."""

    def __init__(self, response, browser=None):
        super().__init__()
        self.browser = browser  # A client that keeps its cookies, for someone who has them.
        self.response, self.status, self.html = response, response.status_code, response.content.decode()
        self.main, self.action, self.hidden, self.options, self.checked, self.texts = {}, None, {}, {}, {}, {}
        self.stimuli, self.text, self.inside = [], "", None
        self.is_first_form, self.buttons = True, []
        self.feed(self.html)
        self.kind, self.position = self.main.get("data-page"), self.main.get("data-position")

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        if tag == "main":
            self.main = found
        elif tag == "form":
            self.is_first_form, self.action = self.action is None, self.action or found["action"]
        elif tag == "button" and "name" in found:
            self.buttons.append(found["name"])
        elif not self.is_first_form:
            pass
        elif tag == "textarea":
            self.inside = self.texts, found["name"]
            self.texts[found["name"]] = ""
        elif "data-stimulus" in found:
            self.inside = self.stimuli, len(self.stimuli)
            self.stimuli.append("")
        elif tag == "input" and found["type"] == "hidden":
            self.hidden[found["name"]] = found["value"]
        elif tag == "input" and "name" in found:
            self.options.setdefault(found["name"], []).append(found.get("value", ""))
            if "checked" in found:
                self.checked.setdefault(found["name"], []).append(found["value"])

    def handle_data(self, data):
        self.text += data
        if self.inside:
            holder, key = self.inside
            holder[key] += data

    def handle_endtag(self, tag):
        if tag == "textarea" and self.inside:
            holder, key = self.inside
            holder[key] = holder[key].removeprefix("\n")
        self.inside = None

    def send(self, **answers):
        body = urlencode(self.hidden | answers, doseq=True)
        form = "application/x-www-form-urlencoded"
        return Shown((self.browser or Client()).post(self.action, body, form, follow=True), self.browser)

    def answer(self, **answers):
        """The first option of each closed question and a sentence for each open one, unless told otherwise."""
        first = {name: values[0] for name, values in self.options.items()}
        return self.send(**first | dict.fromkeys(self.texts, "Some words.") | answers)

    def to_the_end(self):
        pages = [self]
        while pages[-1].action:
            assert len(pages) < 200, "the study never ends"
            pages.append(pages[-1].answer())
        return pages


def visit(url, browser=None, **query):
    return Shown((browser or Client()).get(url, query, follow=True), browser)


def enter(recruitment, participant="ann", browser=None):
    return visit(f"/s/{recruitment.token}/", browser, participant=participant)


def start(recruitment, participant="ann"):
    return enter(recruitment, participant).send()
