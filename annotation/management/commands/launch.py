import sys
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from annotation.core.errors import Refusal
from annotation.engine.platforms import PLATFORMS
from annotation.management.base import SlugCommand, count, find_study
from annotation.models import Recruitment
from annotation.recruiting import screen_outs
from annotation.recruiting.launching import FOR_EACH, launch
from annotation.recruiting.proposals import Proposal, propose
from annotation.recruiting.recruitments import check_invitations, entry_url, invitations_of
from annotation.studies import waves
from studytext.wording import counted, listed


class Command(SlugCommand):
    help = "Open a study to participants, and print its entry URL"

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        trials = listed(sorted(f"{name} a {platform.trial}" for name, platform in PLATFORMS.items() if platform.trial))
        add("--on", required=True, choices=list(PLATFORMS), type=str.lower, help="where to recruit")
        add("--places", type=count, metavar="N", help="how many people in all on that route (default: every slot)")
        add("--live", action="store_true", help=f"spend real money; without it, {trials.replace(' a ', ' is a ', 1)}")
        add("--yes", action="store_true", help="do not ask for confirmation")
        invitations = "with a link: also print N single-use links; for a follow-up, one for each finisher, with no N"
        add("--invitations", type=count, nargs="?", const=FOR_EACH, metavar="N", help=invitations)

    def handle(self, *, slug: str, on: str, places: int | None, live: bool, yes: bool, **options: Any) -> None:
        study, invitations = find_study(slug), options["invitations"]
        if invitations and not PLATFORMS[on].is_link:
            raise Refusal("Only a link has invitations. Use --on link, or leave out --invitations.")
        if invitations == FOR_EACH and not study.follows_id:
            raise Refusal("Say how many invitations to make, as in --invitations 20.")
        check_invitations(invitations or 0)
        if closure := PLATFORMS[on].closure:
            self.say(closure)
        proposal = propose(study, on, places, live)
        self._show(proposal)
        if proposal.spends and not yes:
            self._confirm()
        recruitment = launch(study, on, proposal.places, live, invitations=invitations or 0)
        self.say(_outcome(recruitment))
        if note := screen_outs.bonus_note(recruitment):
            self.say(note)
        if invitations and study.follows:
            self.say(f"There is an invitation for each person who has finished {study.follows}, with when it opens.")
        for invitation, opens_at in invitations_of(recruitment) if invitations else ():
            opens = f"\t{waves.in_words(opens_at)}" if opens_at else ""
            self.stdout.write(f"{invitation.platform_id}\t{entry_url(invitation)}{opens}")
        self.stdout.write(recruitment.address or entry_url(recruitment))

    def _show(self, proposal: Proposal) -> None:
        width = max(map(len, proposal.facts)) + 2
        for name, value in proposal.facts.items():
            self.say(f"{name:<{width}}{value}")
        self.warn(proposal.warnings)

    def _confirm(self) -> None:
        if not sys.stdin.isatty():
            raise Refusal("Nothing was launched, because this spends real money. Add --yes to confirm it.")
        self.stderr.write('This spends real money. Type "yes" to launch: ', style_func=str, ending="")
        self.stderr.flush()
        if sys.stdin.readline().strip().lower() != "yes":
            raise Refusal("Nothing was launched.")


def _outcome(recruitment: Recruitment) -> str:
    slug, where = recruitment.study.slug, f"{recruitment.get_recruiter_display()} ({recruitment.remote_id})"
    if recruitment.is_link:
        local = " Set STUDYAPP_PUBLIC_URL to invite people on other computers." * (not settings.PUBLIC_URL)
        return f"{slug} is open. A link pays nobody by itself: studyapp pay {slug} shows what is owed.{local}"
    if recruitment.state == Recruitment.State.DRAFT:
        return f"{slug} is a draft on {where}. Add --live to publish it."
    state = f"{slug} is {recruitment.state} on {where}, with {counted(recruitment.places or 0, 'place')}."
    return state + f" Its answers stay in that copy: studyapp export {slug} --out DIR" * recruitment.study.is_rehearsal
