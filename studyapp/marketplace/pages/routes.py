"""What each address on the marketplace does."""

import re
from collections.abc import Callable
from importlib.resources import files
from urllib.parse import urlencode, urlsplit

from studyapp.marketplace.exchange import Refused, Reply, Request
from studyapp.marketplace.pages import earnings
from studyapp.marketplace.pages.visits import COOKIE, Site, Visit, redirect
from studyapp.marketplace.prolific.market import Submission

SUBMIT = "POST /mturk/externalSubmit"
ASSETS = {"css": "text/css", "js": "text/javascript"}
NOTICES = {"submitted": "Submitted. Approve and pay it in the admin.", "returned": "Returned. The place is free again."}


def answer(site: Site, request: Request) -> Reply:
    visit, line = Visit(site, request), f"{request.method} {request.path}"
    site.mturk.catch_up()
    site.prolific.catch_up()
    if line == SUBMIT:
        return external_submit(visit)
    if request.method == "GET" and request.headers.get("host") != urlsplit(site.url).netloc:
        return redirect(f"{site.url}/{request.path.lstrip('/')}?{urlencode(request.query)}")
    if request.method != "GET" and request.headers.get("origin", site.url) != site.url:
        return visit.page("refused", 403, message="That form came from another site.")
    try:
        for pattern, view in ROUTES.items():
            if found := re.fullmatch(pattern, line):
                return view(visit, *found.groups())
    except Refused as refusal:
        return visit.page("refused", refusal.status, message=str(refusal))
    return visit.page("refused", 404, message="There is no such page.")


def home(visit: Visit) -> Reply:
    site, worker = visit.site, visit.worker
    work = earnings.work(site, worker)
    return visit.page(
        "home",
        studies=[each for each in site.prolific.studies if each.status != "COMPLETED" or each.having("ACTIVE")],
        hits=[each for each in site.mturk.hits if each.status != "Reviewable"],
        work=work,
        earned=sum(each.base + each.bonus for each in work),
        notice=NOTICES.get(visit.request.query.get("notice", "")),
    )


def asset(visit: Visit, name: str, ending: str) -> Reply:
    return Reply(200, (files(__package__) / name).read_bytes(), {"Content-Type": ASSETS[ending]})


def switch_worker(visit: Visit) -> Reply:
    chosen = visit.request.form.get("number", "")
    number = chosen if re.fullmatch("[0-9]{1,4}", chosen) else max(visit.site.workers(), visit.worker.number) + 1
    return redirect("/", **{"Set-Cookie": f"{COOKIE}={number}; Path=/; SameSite=Lax; HttpOnly"})


def show_hit(visit: Visit, hit_id: str) -> Reply:
    mturk, hit = visit.site.mturk, visit.site.mturk.hit(hit_id)
    working = hit.accepted_by(visit.worker.mturk_id)
    url = mturk.task_url(working) if working else mturk.preview_url(hit_id)
    obstacle = mturk.obstacle(hit, visit.worker.mturk_id)
    return visit.page("hit", hit=hit, working=working, frame=visit.site.link(url), obstacle=obstacle)


def accept_hit(visit: Visit, hit_id: str) -> Reply:
    if not visit.site.mturk.hit(hit_id).accepted_by(visit.worker.mturk_id):
        visit.site.mturk.accept(hit_id, visit.worker.mturk_id)
    return redirect(f"/mturk/{hit_id}")


def return_hit(visit: Visit, hit_id: str) -> Reply:
    if not (working := visit.site.mturk.hit(hit_id).accepted_by(visit.worker.mturk_id)):
        raise Refused("You are not working on this HIT.")
    visit.site.mturk.give_back(working.id)
    return redirect("/?notice=returned")


def external_submit(visit: Visit) -> Reply:
    try:
        visit.site.mturk.submit(visit.request.form)
    except Refused as refusal:
        return visit.page("submitted", 400, problem=str(refusal))
    return visit.page("submitted", problem="")


def start_study(visit: Visit, study_id: str) -> Reply:
    prolific, worker = visit.site.prolific, visit.worker.prolific_id
    submission = prolific.study(study_id).submission_of(worker) or prolific.accept(study_id, worker)
    return redirect(visit.site.link(prolific.task_url(submission)))


def return_study(visit: Visit, study_id: str) -> Reply:
    visit.site.prolific.give_back(_started(visit, study_id).id)
    return redirect("/?notice=returned")


def enter_code(visit: Visit, study_id: str) -> Reply:
    prolific, code = visit.site.prolific, visit.request.form.get("code", "").strip()
    submission = prolific.submit(_started(visit, study_id).id, code or "NOCODE")
    return visit.page("complete", submission=submission, study=prolific.study(study_id))


def complete(visit: Visit) -> Reply:
    """Prolific's redirect names only a code. Opening it again shows the same page."""
    prolific, code = visit.site.prolific, visit.request.query.get("cc", "")
    theirs = [found for study in prolific.studies if (found := study.submission_of(visit.worker.prolific_id))]
    coded = [each for each in theirs if prolific.study(each.study).lists(code)]
    if not (candidates := coded or [each for each in theirs if each.status == "ACTIVE"]):
        raise Refused(f"Worker {visit.worker.number} has no study under way. Choose the worker who started it.")
    submission = max(candidates, key=lambda each: each.started_at)
    if submission.code is None:
        prolific.submit(submission.id, code or "NOCODE")
    return visit.page("complete", submission=submission, study=prolific.study(submission.study))


def _started(visit: Visit, study_id: str) -> Submission:
    if submission := visit.site.prolific.study(study_id).submission_of(visit.worker.prolific_id):
        return submission
    raise Refused("You have not started this study.")


ROUTES: dict[str, Callable[..., Reply]] = {
    "GET /": home,
    r"GET /(marketplace\.(css|js))": asset,
    "POST /worker": switch_worker,
    r"GET /mturk/(\w+)": show_hit,
    r"POST /mturk/(\w+)/accept": accept_hit,
    r"POST /mturk/(\w+)/return": return_hit,
    r"POST /prolific/(\w+)/start": start_study,
    r"POST /prolific/(\w+)/return": return_study,
    r"POST /prolific/(\w+)/code": enter_code,
    "GET /submissions/complete": complete,
}
