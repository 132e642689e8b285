"""Who is looking at the marketplace, and how a page is sent to them."""

import html
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined

from studyapp.marketplace.accounts import in_units
from studyapp.marketplace.exchange import Reply, Request
from studytext.platforms import PLATFORM_NAMES, listing_labels

COOKIE = "rehearsal_worker"
TEMPLATES = Environment(loader=PackageLoader("studyapp", "marketplace"), autoescape=True, undefined=StrictUndefined)
TEMPLATES.globals.update(names=PLATFORM_NAMES, listing_labels=listing_labels)
TEMPLATES.filters["money"] = lambda cents: f"${in_units(cents):,}"
TEMPLATES.filters["as_text"] = lambda markup: html.unescape(re.sub("<[^>]*>", " ", markup))


@dataclass(frozen=True)
class Visit:
    request: Request
    site_url: str
    study_origin: str

    @property
    def number(self) -> int:
        """Which pretend worker this is."""
        found = re.search(rf"\b{COOKIE}=([0-9]{{1,4}})\b", self.request.headers.get("cookie", ""))
        return int(found[1]) if found else 1

    def link(self, url: str) -> str:
        """Move a study's address to the current origin: the demo may have been started again on another port."""
        parts, origin = urlsplit(url), urlsplit(self.study_origin or url)
        return parts._replace(scheme=origin.scheme, netloc=origin.netloc).geturl()

    def page(self, name: str, status: int = 200, **values: Any) -> Reply:
        page = TEMPLATES.get_template(f"{name}.html").render(visit=self, **values)
        return Reply(status, page.encode(), {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"})


def redirect(url: str, **headers: str) -> Reply:
    return Reply(303, headers={"Location": url} | headers)
