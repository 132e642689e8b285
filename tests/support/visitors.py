"""A participant with no cookies and no JavaScript, who knows only what the docs promise of a page."""

from html.parser import HTMLParser
from operator import itemgetter
from urllib.parse import urlencode, urljoin
from urllib.request import ProxyHandler, build_opener

fetch = build_opener(ProxyHandler({})).open


class Visited(HTMLParser):
    """A page's kind, and what its first form sends when each question's first option is chosen."""

    def __init__(self, url, html):
        super().__init__()
        self.url, self.html = url, html
        self.kind = self.position = self.action = None
        self.fields, self.options, self._in_form, self._pressed = {}, {}, False, False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "main":
            self.kind, self.position = given["data-page"], given.get("data-position")
        elif tag == "form" and self.action is None:
            self.action, self._in_form = urljoin(self.url, given.get("action") or ""), True
        elif self._in_form:
            self._fill(given.get("type", "submit" if tag == "button" else ""), given)

    def handle_endtag(self, tag):
        self._in_form &= tag != "form"

    def _fill(self, kind, given):
        if given.get("name") and (kind in ("hidden", "radio", "checkbox") or (kind == "submit" and not self._pressed)):
            self.fields.setdefault(given["name"], given.get("value", "" if kind == "hidden" else "on"))
        if kind == "radio":
            self.options.setdefault(given["name"], []).append(given["value"])
        self._pressed |= kind == "submit"

    def send(self):
        return visit(self.action, urlencode(self.fields).encode())

    def finish(self, choose=itemgetter(0)):
        page = self
        while page.kind not in ("done", "full", "closed"):
            page.fields |= {name: choose(options) for name, options in page.options.items()}
            page = page.send()
        return page


def visit(url, body=None):
    """Follows redirects. A 4xx or a 5xx raises."""
    with fetch(url, body, timeout=120) as reply:
        return Visited(reply.url, reply.read().decode())
