"""The pages that the stand-ins share, and which page answers an address."""

import re
from dataclasses import dataclass
from importlib.resources import files
from urllib.parse import urlencode, urlsplit

from studyapp.marketplace.exchange import Refused, Reply
from studyapp.marketplace.pages.visits import COOKIE, Visit, redirect
from studyapp.marketplace.stand_in import StandIn, Views

ASSETS = {"css": "text/css", "js": "text/javascript"}
NOTICES = {"submitted": "Submitted. Approve and pay it in the admin.", "returned": "Returned. The place is free again."}


@dataclass(frozen=True)
class Site:
    stand_ins: dict[str, StandIn]

    def answer(self, visit: Visit) -> Reply:
        request, url, line = visit.request, visit.site_url, f"{visit.request.method} {visit.request.path}"
        views: Views = {"GET /": self.home, r"GET /(marketplace\.(css|js))": _asset, "POST /worker": self.switch_worker}
        for stand_in in self.stand_ins.values():
            stand_in.catch_up()
            views |= stand_in.pages()
        if request.method == "GET" and request.headers.get("host") != urlsplit(url).netloc:
            return redirect(f"{url}/{request.path.lstrip('/')}?{urlencode(request.query)}")
        is_cross_site = request.method != "GET" and request.headers.get("origin", url) != url
        try:
            if is_cross_site and not any(line in each.cross_site_pages for each in self.stand_ins.values()):
                raise Refused("That form came from another site.", status=403)
            for pattern, view in views.items():
                if found := re.fullmatch(pattern, line):
                    return view(visit, *found.groups())
            raise Refused("There is no such page.", status=404)
        except Refused as refusal:
            return visit.page("pages/refused", refusal.status, message=str(refusal))

    def home(self, visit: Visit) -> Reply:
        work = [
            (name, each)
            for name, stand_in in self.stand_ins.items()
            for each in stand_in.work()
            if each.worker == stand_in.worker(visit.number)
        ]
        return visit.page(
            "pages/home",
            stand_ins=self.stand_ins,
            workers=self.workers(),
            work=sorted(work, key=lambda row: -row[1].at),
            earned=sum(each.base + each.bonus for _, each in work),
            notice=NOTICES.get(visit.request.query.get("notice", "")),
        )

    def switch_worker(self, visit: Visit) -> Reply:
        chosen = visit.request.form.get("number", "")
        number = chosen if re.fullmatch("[0-9]{1,4}", chosen) else max(self.workers(), visit.number) + 1
        return redirect("/", **{"Set-Cookie": f"{COOKIE}={number}; Path=/; SameSite=Lax; HttpOnly"})

    def workers(self) -> int:
        """Find the highest number among the workers who have ever accepted anything."""
        endings = [each.worker[-4:] for stand_in in self.stand_ins.values() for each in stand_in.work()]
        return max((int(ending) for ending in endings if ending.isdecimal()), default=0)


def _asset(visit: Visit, name: str, ending: str) -> Reply:
    return Reply(200, (files(__package__) / name).read_bytes(), {"Content-Type": ASSETS[ending]})
