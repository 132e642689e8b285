"""The pages on which a worker previews, accepts, returns and submits a HIT."""

from collections.abc import Iterator

from studyapp.marketplace.exchange import Refused, Reply
from studyapp.marketplace.mturk.api import Api
from studyapp.marketplace.pages.visits import Visit, redirect
from studyapp.marketplace.stand_in import Views, Work

SUBMIT = "POST /mturk/externalSubmit"


class MTurk(Api):
    worker_id_format = "AREHEARSAL{:04}"
    cross_site_pages = (SUBMIT,)

    def pages(self) -> Views:
        return {
            SUBMIT: self.external_submit,
            r"GET /mturk/(\w+)": self.show_hit,
            r"POST /mturk/(\w+)/accept": self.accept_hit,
            r"POST /mturk/(\w+)/return": self.return_hit,
        }

    def work(self) -> Iterator[Work]:
        for hit in self.hits:
            for each in hit.assignments:
                # A worker who returns a HIT and accepts it again has two attempts under one id.
                pay = self.account.paid_for(each.worker, each.id) if each.submitted_at else (0, 0)
                yield Work(each.worker, each.accepted_at, hit.request["Title"], each.status, each.feedback, *pay)

    def show_hit(self, visit: Visit, hit_id: str) -> Reply:
        hit, worker = self.hit(hit_id), self.worker(visit.number)
        working = hit.accepted_by(worker)
        frame = visit.link(self.task_url(working) if working else self.preview_url(hit_id))
        return visit.page("mturk/hit", hit=hit, working=working, frame=frame, obstacle=self.obstacle(hit, worker))

    def accept_hit(self, visit: Visit, hit_id: str) -> Reply:
        if not self.hit(hit_id).accepted_by(worker := self.worker(visit.number)):
            self.accept(hit_id, worker)
        return redirect(f"/mturk/{hit_id}")

    def return_hit(self, visit: Visit, hit_id: str) -> Reply:
        if not (working := self.hit(hit_id).accepted_by(self.worker(visit.number))):
            raise Refused("You are not working on this HIT.")
        self.give_back(working.id)
        return redirect("/?notice=returned")

    def external_submit(self, visit: Visit) -> Reply:
        try:
            self.submit(visit.request.form)
        except Refused as refusal:
            return visit.page("mturk/submitted", 400, problem=str(refusal))
        return visit.page("mturk/submitted", problem="")


STAND_IN = MTurk
