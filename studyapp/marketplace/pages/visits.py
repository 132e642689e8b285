"""Who is looking at the marketplace, and how a page is sent to them."""

import html
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined

from studyapp.marketplace.accounts import in_units
from studyapp.marketplace.exchange import Reply, Request
from studyapp.marketplace.mturk.api import MTurk
from studyapp.marketplace.prolific.api import Prolific

COOKIE = "rehearsal_worker"
TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
TEMPLATES.filters["money"] = lambda cents: f"${in_units(cents):,}"
TEMPLATES.filters["as_text"] = lambda markup: html.unescape(re.sub("<[^>]*>", " ", markup))


@dataclass(frozen=True)
class Site:
    mturk: MTurk
    prolific: Prolific
    url: str
    study_origin: str

    def link(self, url: str) -> str:
        """Move a study's address to the current origin: the demo may have been started again on another port."""
        parts, origin = urlsplit(url), urlsplit(self.study_origin or url)
        return parts._replace(scheme=origin.scheme, netloc=origin.netloc).geturl()

    def workers(self) -> int:
        """Find the highest number among the workers who have ever accepted anything."""
        ids = [each.worker for hit in self.mturk.hits for each in hit.assignments]
        ids += [each.worker for study in self.prolific.studies for each in study.submissions]
        return max((int(each[-4:]) for each in ids if each[-4:].isdecimal()), default=0)


@dataclass(frozen=True)
class Worker:
    """One pretend person, with an id of the usual shape on each platform."""

    number: int

    @property
    def mturk_id(self) -> str:
        return f"AREHEARSAL{self.number:04}"

    @property
    def prolific_id(self) -> str:
        return f"{self.number:04}".rjust(24, "f")


@dataclass(frozen=True)
class Visit:
    site: Site
    request: Request

    @property
    def worker(self) -> Worker:
        found = re.search(rf"\b{COOKIE}=([0-9]{{1,4}})\b", self.request.headers.get("cookie", ""))
        return Worker(int(found[1]) if found else 1)

    def page(self, name: str, status: int = 200, **values: Any) -> Reply:
        page = TEMPLATES.get_template(f"{name}.html").render(site=self.site, worker=self.worker, **values)
        return Reply(status, page.encode(), {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"})


def redirect(url: str, **headers: str) -> Reply:
    return Reply(303, headers={"Location": url} | headers)
