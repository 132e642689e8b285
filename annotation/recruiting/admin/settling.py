"""One person's pay: approve, ask back or reject their submission, and add, mark or cancel a payment."""

from functools import cached_property

from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from annotation.core.errors import Refusal
from annotation.core.states import log
from annotation.core.web import whole_number
from annotation.engine.platforms import PLATFORMS
from annotation.models import Assignment, Payment, Submission
from annotation.money import ledger, payment_approval, undoing
from annotation.recruiting import reviews
from annotation.recruiting.admin.payments import MoneyAction, shown
from annotation.recruiting.mismatches import mismatches


class Settle(MoneyAction):
    name = "settle"

    @property
    def sought(self) -> str:
        return self.request.GET.get("who", "").replace("\0", "").strip()

    @cached_property
    def assignment(self) -> Assignment | None:
        named = Q(pseudonym=self.sought) | Q(participant__platform_id=self.sought) | Q(code=self.sought.upper())
        people = self.study.assignments.exclude(kind=Assignment.Kind.MODEL)
        return None if "submission" in self.request.GET else people.filter(named).first()

    @cached_property
    def submission(self) -> Submission | None:
        """Find the submission. Someone who never consented has one, and no assignment."""
        theirs = Submission.objects.filter(recruitment__study=self.study)
        if self.assignment:
            return theirs.filter(assignment=self.assignment).first()
        pk = whole_number(self.request.GET.get("submission"))
        return theirs.filter(Q(participant__platform_id=self.sought) if pk is None else Q(pk=pk)).first()

    def get(self, request: HttpRequest) -> HttpResponse:
        person, submission = self.assignment, self.submission
        identity = person.participant if person else submission and submission.participant
        if identity:
            log(person or submission, "", "identifiers exported", actor=self.actor, reason="shown on their pay page")
        recruitment = submission.recruitment if submission else person and person.recruitment
        payments = list(person.payments.order_by("pk")) if person else []
        found = (one for one in mismatches(self.study) if (one.assignment, one.submission) == (person, submission))
        return self.render(
            f"Pay of {person.pseudonym}" if person else "A submission" if submission else "Find a person",
            sought=self.sought,
            person=person,
            submission=submission,
            platform=recruitment and PLATFORMS[recruitment.recruiter],
            facts={"Platform id": identity and identity.platform_id, **_facts(person, submission)},
            mismatch=next(found, None),
            payments=shown(payments),
            undoable=shown(payment for payment in payments if not undoing.obstacle(payment)),
            is_owed=any(payment.state in Payment.RELEASABLE for payment in payments),
            is_unpayable=person and payment_approval.is_unpayable(person),
            as_bonus=submission and reviews.can_pay_as_bonus(submission),
            categories=reviews.CATEGORIES.items(),
        )

    def do_approve(self) -> str:
        reviews.approve(self._submission(), self.actor)
        return "The submission is approved. Any bonus is released from the Payments page."

    def do_return(self) -> str:
        reviews.request_return(self._submission(), self.given("message"), self.actor)
        return "They have been asked to return it."

    def do_reject(self) -> str:
        reviews.reject(self._submission(), self.given("message"), self.given("category") or "OTHER", self.actor)
        return "The submission is rejected, and its pay is cancelled."

    def do_as_bonus(self) -> str:
        reviews.pay_as_bonus(self._submission(), self.actor)
        return "What they earned is now one bonus. Release it from the Payments page."

    def do_discard(self) -> str:
        reviews.discard(self._assignment(), self.given("reason"), self.actor)
        return "The attempt no longer counts, and its pay is cancelled."

    def do_add(self) -> str:
        if (amount := self.amount()) is None:
            raise Refusal("Give an amount.")
        ledger.add_manual(self._assignment(), amount, self.given("note"), self.actor)
        return "The payment is owed. Release it from the Payments page."

    def do_paid(self) -> str:
        ledger.mark_paid(self._payment(), self.given("reason"), self.actor)
        return "The payment is marked as paid."

    def do_cancel(self) -> str:
        ledger.cancel(self._payment(), self.given("reason"), self.actor)
        return "The payment is cancelled."

    def do_undo(self) -> str:
        undoing.undo(payment := self._payment(), self.given("why"), self.actor)
        return f"That is undone, and the payment is now {payment.state}."

    def _submission(self) -> Submission:
        if self.submission is None:
            raise Refusal("The platform has no submission of this person. Sync, and look again.")
        return self.submission

    def _assignment(self) -> Assignment:
        if self.assignment is None:
            raise Refusal("This person has no attempt at this study.")
        return self.assignment

    def _payment(self) -> Payment:
        for payment in self._assignment().payments.all():
            if str(payment.pk) == self.given("payment"):
                return payment
        raise Refusal("Choose one of the payments first.")


def _facts(person: Assignment | None, submission: Submission | None) -> dict[str, object]:
    here = f"{person.get_state_display()}, {person.answered:,} screens answered" if person else "Never consented"
    facts: dict[str, object] = {"Here": here}
    if submission:
        asked = ", and asked to return it" * submission.return_requested
        facts[f"On {submission.recruitment.get_recruiter_display()}"] = submission.get_status_display() + asked
        facts |= {"Submission id": submission.remote_id, "Code given there": submission.code}
    return facts
