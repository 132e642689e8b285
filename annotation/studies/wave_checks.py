"""Checks a follow-up against the studies that it follows, which `validate` cannot see, and links it to them.

It refuses an unknown study, a rehearsal or a circle, a researcher who does not own every earlier wave, other arms than
the earlier study's, an answer or option that no earlier wave has in that arm, and an earlier wave in `exclude_studies`.
What a study follows cannot change once someone has begun, or while a platform lists it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Q

from annotation.core.errors import Refusal
from annotation.engine.checks.change_rules import earlier_problems
from annotation.engine.checks.step_rules import fault_of_condition
from annotation.engine.flow.conditions import ANSWER
from annotation.engine.flow.page import asked_on
from annotation.engine.flow.references import Reference, references
from annotation.engine.flow.script import Script
from annotation.engine.planning.plan import Screen
from annotation.engine.problems import Problem, quoted, suggest
from annotation.engine.questions import Question
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from annotation.models import Assignment, Recruitment, Study
from annotation.studies import waves
from annotation.studies.owners import is_owner
from annotation.studies.version_cache import design_of
from studytext.matching import fold
from studytext.platforms import LINK

PLACE = f"{NAME}, recruit, follows"


def earlier_study(slug: str, script: Script, user: Any = None) -> Study | None:
    """Find the study that this design follows, if any, and refuse if the two do not fit. No `user` means a command."""
    if not (follows := script.design.recruit.follows):
        return None
    if follows.study == slug:
        raise _refusal("a study cannot follow itself", "Write the earlier study's slug, or give this one its own.")
    studies = Study.objects.visible_to(user) if user else Study.objects.all()
    if not (earlier := studies.filter(slug=follows.study).first()):
        remedy = "Load that study first, or write its slug as the list of studies shows it."
        raise _refusal(f'there is no study "{follows.study}"', remedy)
    if earlier.rehearsal_of:
        raise _refusal(f"{earlier} is a rehearsal", f'Write study = "{earlier.rehearsal_of}".')
    before = [earlier, *waves.earlier_waves(earlier)]
    if slug in (wave.slug for wave in before):
        raise _refusal(f"{earlier} comes after {slug}, so each would wait for the other", "Remove follows from one.")
    require_ownership(before, user)
    if found := problems(script, before):
        raise Refusal("\n".join(map(str, found)))
    return earlier


def require_ownership(before: Sequence[Study], user: Any) -> None:
    """Refuse someone who does not own all these earlier waves. No `user` means a command."""
    for wave in (wave for wave in before if user and not is_owner(user, wave)):
        name = wave.slug if wave == before[0] else f"a study before {before[0]}"
        what = f"you do not own {name}, and a follow-up reads its people's ids and answers"
        raise _refusal(what, "Ask one of its owners to make you an owner.")


def problems(script: Script, before: Sequence[Study]) -> list[Problem]:
    """List what does not fit between a follow-up and its earlier waves, of which the nearest comes first."""
    designs = [_designs_in_use(wave) for wave in before]
    found = [*_arm_problems(script.design, before, designs), *_exclusion_problems(script.design, before)]
    if found:
        return found
    earlier = [design for own in designs for design in own]
    asked = {arm: _asked_in(earlier, arm) for arm in {"", *script.design.arm_names}}
    faults = (_fault_of(one, asked[one.arm], asked[""], before[0]) for one in references(script) if not one.source)
    return list(dict.fromkeys([*filter(None, faults), *earlier_problems(script.design, designs)]))


def link(study: Study, earlier: Study | None, design: Design) -> None:
    """Store what a locked study follows. The delay can change at any time."""
    stored = Study.objects.filter(pk=study.pk)
    if stored.get().follows_id != (earlier and earlier.pk):
        _refuse_if_begun(stored.get())
    study.follows, study.after_days = earlier, design.recruit.follows.after_days if design.recruit.follows else 0
    stored.update(follows=earlier, after_days=study.after_days)


def _refuse_if_begun(study: Study) -> None:
    back = f'Keep study = "{study.follows}"' if study.follows else "Remove follows"
    if study.assignments.exclude(kind=Assignment.Kind.MODEL).exists():
        raise _refusal(f"people have begun {study}, so what it follows cannot change", f"{back}, or use a new slug.")
    over = Q(recruiter=LINK) | Q(state__in=[Recruitment.State.CLOSED, Recruitment.State.FAILED])
    if listing := study.recruitments.exclude(over).first():
        what = f"{study} is listed on {listing.get_recruiter_display()} for other people"
        raise _refusal(what, f"{back}, or close that listing first.")


def _designs_in_use(study: Study) -> list[Design]:
    """Read the current design, and then those of earlier versions that someone finished."""
    finished = study.versions.filter(pk__in=waves.finishers(study.pk).values("version")).exclude(pk=study.version.pk)
    return [design_of(version) for version in (study.version, *finished.order_by("-number"))]


def _arm_problems(design: Design, before: Sequence[Study], designs: Sequence[list[Design]]) -> Iterator[Problem]:
    """Arms must be those of the nearest wave that has any. The first wave to have arms assigns them."""
    arms = (list(dict.fromkeys(arm.name for one in own for arm in one.arm)) for own in designs)
    wave, theirs = next(((wave, names) for wave, names in zip(before, arms, strict=True) if names), (None, []))
    if design.arm and theirs and set(theirs) != set(design.arm_names):
        what = f"each person keeps their arm, but {wave} has {quoted(theirs)}, and this has {quoted(design.arm_names)}"
        yield Problem(f"{NAME}, arm", what, "Give both studies the same arms.")


def _exclusion_problems(design: Design, before: Sequence[Study]) -> Iterator[Problem]:
    for wave in (wave for wave in before if wave.slug in design.recruit.exclude_studies):
        what = f"everyone whom this follow-up admits took part in {wave}, so nobody could start"
        yield Problem(f"{NAME}, recruit, exclude_studies", what, f'Remove "{wave}" from it.')


def _asked_in(designs: Sequence[Design], arm: str) -> dict[str, Question]:
    """Give the latest question under each stored name that someone in this arm can have met. Blank is any arm."""
    found: dict[str, Question] = {}
    for design in reversed(designs):
        for own in [arm] if arm and design.arm else design.arm_names:
            for block in (block for block in design.block if block.runs_in(own)):
                for part in (part for part in design.parts[block.name] if part.runs_in(own)):
                    asked = asked_on(design, Screen(block.name), None, part)
                    found |= {fold(one.stored_as): one.question for one in asked}
    return found


def _fault_of(
    reference: Reference, in_arm: dict[str, Question], in_any: dict[str, Question], earlier: Study
) -> Problem | None:
    place, name, wanted = reference.place, reference.name, reference.wanted
    if question := in_arm.get(fold(name)):
        return fault_of_condition(place, question, wanted) if wanted else None
    written = f'"{name}"' if wanted else f"{{{ANSWER}{name}}}"
    if fold(name) in in_any:
        what = f'no earlier wave asks {written} in the arm "{reference.arm}"'
        return Problem(place, what, "Use it only in a block or a step for the arms that were asked.")
    what = f"{written} is not asked before this point, here or in {earlier}"
    return Problem(place, what + " and the waves before it" * bool(earlier.follows_id), suggest(name, list(in_any)))


def _refusal(what: str, remedy: str) -> Refusal:
    return Refusal(str(Problem(PLACE, what, remedy)))
