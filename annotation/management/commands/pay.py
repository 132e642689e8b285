from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from annotation.core.errors import Refusal
from annotation.engine.platforms import PLATFORMS
from annotation.management.base import SlugCommand, find_study
from annotation.models import Payment, Study
from annotation.money import bonus_corrections, ledger, payment_approval, payouts
from annotation.recruiting import paying, syncing
from studytext.platforms import listing_labels
from studytext.wording import counted, money

State = Payment.State
UNKNOWN = (
    "An unknown bonus may have been paid, so it is not sent again. sync marks it as paid once the platform shows it. "
    "If it never does, send it again from the Payments page."
)


class Command(SlugCommand):
    help = "Show what is owed. With --yes, approve the confirmed submissions and send the bonuses"

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_mutually_exclusive_group().add_argument
        add("--yes", action="store_true", help=f"approve and pay on {listing_labels()}")
        add("--payout", type=Path, metavar="FILE", help="write a CSV of what is owed to people who came by link")
        add("--mark-paid", action="store_true", help="record that everyone in the last payout file has been paid")
        add("--undo-paid", metavar="REASON", help="undo the last --mark-paid, so that its payout is outstanding again")
        add("--correct-bonuses", action="store_true", help="owe people what a corrected answer key adds to their bonus")

    def handle(self, *, slug: str, yes: bool, payout: Path | None, undo_paid: str | None, **options: Any) -> None:
        study = find_study(slug)
        if payout:
            self._write_payout(study, payout)
        elif options["mark_paid"]:
            self.stdout.write(f"Marked as paid: {ledger.total(payouts.mark_paid(study))}.")
        elif undo_paid is not None:
            self.stdout.write(f"No longer marked as paid: {ledger.total(payouts.undo_paid(study, undo_paid))}.")
        elif options["correct_bonuses"]:
            added = bonus_corrections.owe(study)
            self._list("Added to what is owed:", added)
            self.stdout.write(_summary(study) if added else "Every bonus is as high as the current keys make it.")
        else:
            self._pay_all(syncing.with_sandbox_copies(study), yes)

    def _write_payout(self, study: Study, path: Path) -> None:
        is_repeat, total = bool(payouts.outstanding(study)), ledger.total(payouts.write(study, path))
        if is_repeat:
            self.say("The last payout is not marked as paid, so this file is that one again. Do not pay it twice.")
        self.say(f"The file holds {total}. When you have paid it, run: studyapp pay {study.slug} --mark-paid")
        self.stdout.write(str(path))

    def _pay_all(self, related: list[Study], yes: bool) -> None:
        began = timezone.now()
        problems = [problem for study in related for problem in syncing.sync(study)]
        studies = [study for study in related if ledger.payments_of(study).exists()] or related[:1]
        for study in studies:
            if yes:
                problems += self._send(study, began)
            else:
                self._list(f"{study.slug}: --yes would send", payment_approval.preview(study).ready)
            self._explain(study)
        self.stdout.write(" ".join(map(_summary, studies)))
        if problems:
            raise Refusal("\n".join(problems))

    def _send(self, study: Study, began: datetime) -> list[str]:
        """Release and send what is due on the platforms that were read just now. Return what went wrong."""
        read = Payment.objects.filter(assignment__study=study, assignment__recruitment__synced_at__gte=began)
        found = payment_approval.release(study, list(read.values_list("pk", flat=True)), delay=paying.STALE)
        paying.send_queued(study)
        unpaid = set(ledger.payments_of(study).filter(state__in=[State.FAILED, State.UNKNOWN]))
        problems = []
        if missed := unpaid.intersection(found.ready):
            problems.append(f"{counted(len(missed), 'payment')} failed or went unanswered. The list above says why.")
        if found.over_budget:
            problems.append(f"{ledger.total(found.over_budget)} is over the budget. Raise it, and pay again.")
        return problems

    def _explain(self, study: Study) -> None:
        found, payments = payment_approval.preview(study), ledger.payments_of(study)
        self._list("Held, because it is over the budget:", found.over_budget)
        self._list("Held until the platform confirms the work (see studyapp sync):", found.waiting)
        cannot = " or ".join(platform.label for platform in PLATFORMS.values() if platform.lists_only_submitted)
        remedy = "Pay them yourself, and mark it in the admin:"
        self._list(f"{cannot} cannot pay these withdrawers. {remedy}", found.unpayable)
        self._list("Failed, and unpaid. pay --yes tries again:", payments.filter(state=State.FAILED))
        if self._list("UNKNOWN:", payments.filter(state=State.UNKNOWN)):
            self.say(UNKNOWN)
        if offer := bonus_corrections.in_words(bonus_corrections.offered(study)):
            self.say(f"{offer} To owe it to them, run: studyapp pay {study.slug} --correct-bonuses")
        by_hand = (payment for payment in payments.filter(state__in=Payment.UNSETTLED) if payment.is_by_hand)
        if self._list("To pay by hand:", by_hand):
            self.say(f"A link pays nobody by itself. Get the list with: studyapp pay {study.slug} --payout FILE")

    def _list(self, heading: str, payments: Iterable[Payment]) -> bool:
        if listed := list(payments):
            self.stdout.write(f"{heading} {ledger.total(listed)}")
        for payment in listed:
            person, amount = payment.assignment, money(payment.amount, payment.currency)
            name = person.participant.platform_id if person.participant else person.pseudonym
            self.stdout.write(f"  {name}  {payment.kind:<10}{amount:>9}  {payment.problem}".rstrip())
        return bool(listed)


def _summary(study: Study) -> str:
    payments = list(ledger.payments_of(study))
    totals = {state: ledger.total(p for p in payments if p.state == state) for state in State.values}
    said = ", ".join(f"{total} {state}" for state, total in totals.items() if total)
    return f"{study.slug}: {said or 'nothing is owed'}."
