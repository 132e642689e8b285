"""A study's results: who is in the analysis, refilling short cells, and the report."""

from io import BytesIO
from typing import Any

from django.db.models import Count
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string

from analysis.data.exclusions import MOST_NAMED, cutoffs_in_words
from analysis.data.plan import Rule
from annotation.core.errors import Refusal
from annotation.models import Assignment, Exclusion, ExclusionSummary, Job, Report, Study
from annotation.results import exclusions, refills, reporting, stale_reports
from annotation.studies import preregistration
from annotation.studies.admin.actions import Section, StudyAction, add_section
from annotation.studies.version_cache import design_of
from studytext.platforms import listing_labels
from studytext.wording import counted

CELLS_ON_PAGE = 200
# The report runs no script, and with `sandbox` could not reach the researcher's session if it did.
REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


class BuildReport(StudyAction):
    name = "report"
    label = "Report"
    in_list = for_viewers = True

    def get(self, request: HttpRequest) -> HttpResponse:
        built_at = Report.objects.filter(study=self.study).values_list("built_at", flat=True).first()
        job = self.study.jobs.filter(kind=reporting.JOB).first()
        work = {"building": job.state in Job.PENDING, "error": job.error} if job else {}
        outdated = built_at and not reporting.is_current(self.study)
        return self.render("Report", built_at=built_at, outdated=outdated, **work)

    def post(self, request: HttpRequest) -> HttpResponse:
        reporting.request_report(self.study)
        return self.reload()


class ReadReport(StudyAction):
    name = "report-page"
    for_viewers = True
    part = "page"

    def get(self, request: HttpRequest) -> HttpResponseBase:
        if not reporting.may_read(request.user, self.study):
            raise Refusal("The stored report may hold an earlier wave that you may not see. Have it built again.")
        # In this order, a report that is replaced in between is never sent unmarked.
        is_current = reporting.is_current(self.study)
        content = Report.objects.filter(study=self.study).values_list(self.part, flat=True).first()
        return self.send(bytes(content), is_current) if content else redirect(BuildReport.url(self.study))

    def refused(self) -> HttpResponse:
        return redirect(BuildReport.url(self.study))

    def send(self, content: bytes, is_current: bool) -> HttpResponseBase:
        page = content if is_current else stale_reports.mark_page(content)
        return HttpResponse(page, headers={"Content-Security-Policy": REPORT_POLICY})


class DownloadReport(ReadReport):
    name = "report-zip"
    part = "archive"

    def send(self, content: bytes, is_current: bool) -> HttpResponseBase:
        archive, ending = (content, "") if is_current else (stale_reports.mark_archive(content), "-out-of-date")
        return FileResponse(BytesIO(archive), as_attachment=True, filename=f"{self.study.slug}-report{ending}.zip")


class Exclude(StudyAction):
    name = "exclude"

    def post(self, request: HttpRequest) -> HttpResponse:
        self.returns_to = person = exclusions.find_participant(self.study, request.POST.get("participant", ""))
        if "undo" in request.POST:
            exclusions.include(person, self.actor)
        else:
            exclusions.exclude(person, request.POST.get("reason", ""), self.actor)
        return self.done("The decision is saved. Their answers and pay are as they were.")


class Refill(StudyAction):
    name = "refill"
    label = "Refill short cells"
    when_archived = False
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
        opened = refills.refill(self.study, int(agreed) if agreed.isdecimal() else 0, self.actor)
        return self.done(f"Opened {counted(opened, 'place')}. To offer them on a platform, launch again.")

    def refused(self) -> HttpResponse:
        return self.reload()


def panel(request: HttpRequest, study: Any) -> str:
    people, tally, frozen = study.assignments.completers(), study.tally, preregistration.history(study)
    if not (tally.completed or tally.superseded):
        return ""
    rows = Exclusion.objects.filter(assignment__in=people)
    summary = ExclusionSummary.objects.filter(study=study).first()
    counts = dict(rows.values_list("rule").annotate(Count("pk")))
    context = {
        "study": study,
        "usable": tally.completed - tally.excluded,
        "excluded": rows.values("assignment").distinct().count(),
        "rules": _rules(study, counts, summary.cutoffs if summary else {}),
        "warnings": summary.warnings if summary else [],
        "deviations": len(frozen) - 1 + len(preregistration.other_deviations(study, frozen[0])) if frozen else 0,
    }
    return render_to_string("results/admin/study_results.html", context, request)


def participant_panel(request: HttpRequest, person: Assignment) -> str:
    if person.kind == Assignment.Kind.MODEL or person.state != Assignment.State.COMPLETED:
        return ""
    reasons = {row.rule: row for row in person.exclusions.order_by("pk")}
    decision = reasons.pop(Exclusion.BY_RESEARCHER, None)
    context = {"study": person.study, "person": person, "decision": decision, "rules": list(reasons)}
    limit = {"longest": exclusions.LONGEST_REASON}
    return render_to_string("results/admin/participant_analysis.html", {**context, **limit}, request)


def _rules(study: Study, counts: dict[str, int], cutoffs: dict[str, Any]) -> list[dict[str, Any]]:
    declared = design_of(study.version).analysis.exclude
    rows = {name: _rule(rule, cutoffs.get(name)) for name, rule in declared.items()}
    if Exclusion.BY_RESEARCHER in counts:
        rows[Exclusion.BY_RESEARCHER] = {"words": "were excluded by a researcher"}
    return [row | {"name": name, "count": counts.get(name, 0)} for name, row in rows.items()]


def _rule(rule: Rule, stored: Any) -> dict[str, Any]:
    if stored is None or not rule.is_relative:
        return {"words": rule.broken()}
    within, seconds = exclusions.stored_cutoffs(stored)
    seconds = {condition: cutoff for condition, cutoff in seconds.items() if cutoff > 0}  # The others get a warning.
    words = rule.broken(within) + f" ({cutoffs_in_words(seconds)})" * bool(seconds)
    return {"words": words, "cutoffs": sorted(seconds.items()) if len(seconds) > MOST_NAMED else []}


ACTIONS = [BuildReport, ReadReport, DownloadReport, Exclude, Refill]
add_section(Section(50, "Results", ACTIONS, panel, participant_panel, for_viewers=True))
