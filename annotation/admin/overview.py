"""A study's page: how it is going, and what to do next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from annotation.authoring.checklist import checklist, next_step
from annotation.core.admin import markup
from annotation.engine.spec.recruit_settings import Pay
from annotation.models import Job, Recruitment, Study
from annotation.participation import progress
from annotation.participation.admin.cells import coverage_context
from annotation.participation.alerts import alerts
from annotation.participation.progress import Balance
from annotation.studies.admin import jobs
from annotation.studies.admin.sections import SECTIONS, visible_sections
from annotation.studies.version_cache import script_of
from studytext.wording import money

JOBS_SHOWN = 5


@dataclass(frozen=True)
class Button:
    label: str
    url: str
    heading: str
    posts: bool
    in_list: bool


def buttons_of(study: Any) -> dict[str, Button]:
    """The buttons that this researcher can use now, by name. It makes no query."""
    return {
        one.name: Button(one.label, one.url(study), section.heading, one.posts or not hasattr(one, "get"), one.in_list)
        for section in SECTIONS
        for one in section.actions
        if one.label and (study.owned or one.for_viewers) and one.offered(study)
    }


def overview(request: HttpRequest, study: Any) -> dict[str, Any]:
    design, cells, buttons = script_of(study.current_id).design, coverage_context(study), buttons_of(study)
    balances, pace, working = progress.balances(study), progress.pace(study), _working(study)
    steps = checklist(study, study.tally, balances)
    following = next_step(steps)
    recruiting = any(found.state in Recruitment.PROMISING for found in study.recruitments.all())
    return {
        "steps": steps,
        "next_step": following,
        "next_button": buttons.pop(following.action, None) if following else None,
        "actions": _by_heading(buttons.values()),
        "alerts": alerts(design, study.tally, {name: arm for name, _, arm in cells["arms"]}, pace, balances),
        "median_time": pace and markup.duration(pace.seconds),
        "hourly": pace and pace.hourly is not None and design.pay.format(pace.hourly),
        "minutes": f"{design.minutes:g}",
        "money": _money(design.pay, balances),
        "working": working,
        "live": bool(recruiting or working or study.tally.under_way),
        "panels": [section.panel(request, study) for section in visible_sections(study.owned) if section.panel],
        **cells,
    }


def _by_heading(buttons: Iterable[Button]) -> dict[str, list[Button]]:
    groups: dict[str, list[Button]] = {}
    for button in buttons:
        groups.setdefault(button.heading, []).append(button)
    return groups


def _money(pay: Pay, balances: Sequence[Balance]) -> dict[str, str]:
    def total(part: str) -> str:
        amounts = (money(getattr(one, part), one.currency) for one in balances if getattr(one, part))
        return " + ".join(amounts) or pay.format(Decimal(0))

    return {part: total(part) for part in ("owed", "paid", "uncertain")}


def _working(study: Study) -> list[tuple[str, str, str]]:
    """Jobs that are running or due. A model's run has a panel of its own."""
    due = study.jobs.filter(state__in=Job.PENDING, due_at__lte=timezone.now(), run=None).order_by("due_at")
    return [
        (markup.link(job, job.kind.capitalize()), jobs.badge(job.state), jobs.meter(job)) for job in due[:JOBS_SHOWN]
    ]
