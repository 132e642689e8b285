"""The page that shows which cells are short of usable people, and refills them."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.core.errors import Refusal
from annotation.results import refills
from annotation.studies.admin.actions import StudyAction
from annotation.studies.version_cache import design_of
from studytext.platforms import listing_labels
from studytext.wording import counted

CELLS_ON_PAGE = 200


class Refill(StudyAction):
    name = "refill"
    label = "Refill short cells"
    for_viewers = True

    @classmethod
    def offered(cls, study: Any) -> bool:
        return bool(study.tally.excluded and study.tally.needed)

    def get(self, request: HttpRequest) -> HttpResponse:
        short, pay = refills.known_short_cells(self.study), design_of(self.study.version).pay
        needed = sum(cell.missing for cell in short)
        cost = pay.format(pay.base * needed) if pay.base else ""
        facts = {"count": len(short), "needed": needed, "cost": cost, "platforms": listing_labels()}
        return self.render("Short cells", cells=short[:CELLS_ON_PAGE], **facts)

    def post(self, request: HttpRequest) -> HttpResponse:
        agreed = request.POST.get("needed", "")[:9]
        try:
            opened = refills.refill(self.study, int(agreed) if agreed.isdecimal() else 0, self.actor)
        except Refusal as refusal:
            messages.error(request, str(refusal))
            return redirect(self.url(self.study))
        messages.success(request, f"Opened {counted(opened, 'slot')}. To offer them on a platform, launch again.")
        return self.back()
