"""Coverage and drop-outs for each cell and arm. No page grows with the size of the plan."""

import re
from collections.abc import Iterable
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from annotation.core.admin import markup
from annotation.models import Study
from annotation.participation import progress
from annotation.participation.progress import Tally
from annotation.studies.admin.actions import Section, StudyAction, add_section

IN_SUMMARY = 10
ON_PAGE = 200


class Cells(StudyAction):
    name = "cells"
    for_viewers = True

    def get(self, request: HttpRequest) -> HttpResponse:
        term = request.GET.get("q", "").replace("\0", "").strip()
        names = progress.cell_names(self.study).filter(cell__icontains=term)
        page = Paginator(names, ON_PAGE).get_page(request.GET.get("page"))
        cells = progress.by_cell(self.study, natural(page))
        return self.render("Cells", page=page, term=term, cells=_rows(self.study, "cell", cells))


def coverage_context(study: Study) -> dict[str, Any]:
    """Choose the cells to show: all those of a small plan, or of a large one those that lose most people."""
    coverage = progress.coverage(study)
    few = coverage.cells <= IN_SUMMARY
    names = natural(progress.cell_names(study)) if few else progress.cells_losing_most(study, IN_SUMMARY)
    return {
        "coverage": coverage,
        "all_cells_shown": few,
        "cells": _rows(study, "cell", progress.by_cell(study, names)),
        "arms": _rows(study, "arm", progress.by_arm(study)),
    }


def _rows(study: Study, by: str, tallies: dict[str, Tally]) -> list[tuple[str, str, Tally]]:
    return [(name, markup.list_url("assignment", study, **{by: name}), tally) for name, tally in tallies.items()]


def natural(names: Iterable[str]) -> list[str]:
    """Sort names by the numbers in them, so that batch-2 comes before batch-10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(12), name))


add_section(Section(85, "Results", [Cells]))
