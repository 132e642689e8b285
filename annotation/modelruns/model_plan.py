"""What a model is asked in a study: each distinct screen once, or with `history` each distinct walk."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from annotation.core.errors import Refusal
from annotation.engine.flow import route
from annotation.engine.flow.script import Script
from annotation.engine.planning.plan import Screen
from annotation.engine.spec.model_settings import Models
from annotation.models import Version
from annotation.studies.version_cache import as_screens, require_plan, script_of

Screens = tuple[Screen, ...]


@dataclass(frozen=True, slots=True)
class ModelSession:
    """One conversation's screens. Its cell and arm are blank where several share them."""

    screens: Screens
    cell: str
    arm: str

    def pseudonym(self, run_id: int, sample: int) -> str:
        digest = hashlib.sha256(repr((list(map(tuple, self.screens)), self.arm)).encode()).hexdigest()[:16]
        return f"m{run_id}-{digest}-{sample}"


def sessions(version: Version, settings: Models) -> list[ModelSession]:
    script, groups = script_of(version.pk), defaultdict(set)
    if version.state != Version.State.PLANNED:
        require_plan(version.study)
    for screens, cell, arm in _in_plan(version, settings):
        groups[screens, _context(script, settings, arm, screens)].add((cell, arm))
    if not groups:
        raise Refusal("The plan has no screen for a model. Name an enabled block in study.toml, under models.blocks.")
    found = []
    for (screens, context), places in groups.items():
        cells, arms = ({place[index] for place in places} for index in (0, 1))
        shared = len(arms) > 1 and _context(script, settings, "", screens) == context
        found.append(ModelSession(screens, min(cells) if len(cells) == 1 else "", "" if shared else min(arms)))
    return found


def _in_plan(version: Version, settings: Models) -> Iterator[tuple[Screens, str, str]]:
    blocks = script_of(version.pk).design.block
    taken = set(settings.blocks) or {block.name for block in blocks if block.shown and not block.check}
    for stored, cell, arm in version.slots.order_by("rank").values_list("screens", "cell", "arm").iterator():
        screens = tuple(screen for screen in as_screens(stored) if screen.block in taken)
        parts = [screens] if settings.history else [(screen,) for screen in screens]
        yield from ((part, cell, arm) for part in parts if part)


def _context(script: Script, settings: Models, arm: str, screens: Screens) -> tuple[object, ...]:
    """What an arm changes of the model's view: the instructions that it reads, and the verdicts that it is given."""
    heard = {"instructions": settings.instructions, "reveal": settings.history}
    return tuple(
        (step.kind, step.screen, script.filled[step.instructions] if step.kind == "instructions" else "")
        for step in route.start(script, arm, screens).steps
        if heard.get(step.kind)
    )
