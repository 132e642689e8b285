"""The pages on which a participant starts, returns and completes a study."""

from collections.abc import Iterator

from studyapp.marketplace.exchange import Refused, Reply
from studyapp.marketplace.pages.visits import Visit, redirect
from studyapp.marketplace.prolific.api import Api
from studyapp.marketplace.prolific.market import Submission
from studyapp.marketplace.stand_in import Views, Work


class Prolific(Api):
    worker_id_format = "f" * 20 + "{:04}"

    def pages(self) -> Views:
        return {
            r"POST /prolific/(\w+)/start": self.start_study,
            r"POST /prolific/(\w+)/return": self.return_study,
            r"POST /prolific/(\w+)/code": self.enter_code,
            "GET /submissions/complete": self.complete,
        }

    def work(self) -> Iterator[Work]:
        for study in self.studies:
            for each in study.submissions:
                about = study.request["name"], each.status.capitalize(), each.feedback
                return_at = f"/prolific/{study.id}/return" if each.status == "AWAITING REVIEW" else ""
                yield Work(
                    each.worker, each.started_at, *about, *self.account.paid_for(each.worker, each.id), return_at
                )

    def start_study(self, visit: Visit, study_id: str) -> Reply:
        worker = self.worker(visit.number)
        submission = self.study(study_id).submission_of(worker) or self.accept(study_id, worker)
        return redirect(visit.link(self.task_url(submission)))

    def return_study(self, visit: Visit, study_id: str) -> Reply:
        self.give_back(self._started(visit, study_id).id)
        return redirect("/?notice=returned")

    def enter_code(self, visit: Visit, study_id: str) -> Reply:
        code = visit.request.form.get("code", "").strip()
        submission = self.submit(self._started(visit, study_id).id, code or "NOCODE")
        return visit.page("prolific/complete", submission=submission, study=self.study(study_id))

    def complete(self, visit: Visit) -> Reply:
        """Prolific's redirect names only a code. Opening it again shows the same page."""
        code = visit.request.query.get("cc", "")
        theirs = [found for study in self.studies if (found := study.submission_of(self.worker(visit.number)))]
        coded = [each for each in theirs if self.study(each.study).lists(code)]
        if not (candidates := coded or [each for each in theirs if each.status == "ACTIVE"]):
            raise Refused(f"Worker {visit.number} has no study under way. Choose the worker who started it.")
        submission = max(candidates, key=lambda each: each.started_at)
        if submission.code is None:
            self.submit(submission.id, code or "NOCODE")
        return visit.page("prolific/complete", submission=submission, study=self.study(submission.study))

    def _started(self, visit: Visit, study_id: str) -> Submission:
        if submission := self.study(study_id).submission_of(self.worker(visit.number)):
            return submission
        raise Refused("You have not started this study.")


STAND_IN = Prolific
