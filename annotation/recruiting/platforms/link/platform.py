from collections.abc import Mapping
from urllib.parse import quote

from annotation.engine.platforms import Arrival, Ending, Exit, Launched, Platform
from annotation.recruiting.platforms.entry_ids import PREVIEW, USUAL_NAMES, read_id
from studytext.placeholders import fill


class Link(Platform):
    name = "link"
    is_link = True
    paid_by_approval = ()
    phrases = {"exit_link": "Continue", "exit_link_note": "Please continue, so that your participation is recorded."}

    def arrival(self, launched: Launched, query: Mapping[str, str]) -> Arrival | None:
        if read_id(query, "assignmentId") == PREVIEW:
            return None
        return Arrival(read_id(query, launched.recruit.id_parameter, *USUAL_NAMES))

    def exit(self, launched: Launched, ending: Ending, who: Arrival, code: str = "", is_paid: bool = False) -> Exit:
        rules = launched.recruit
        url = {"completed": rules.completion_url, "screened_out": rules.screen_out_url}.get(ending)
        if not url:
            return Exit(code=code)
        url = fill(url, {"id": quote(who.platform_id, safe=""), "code": code})
        return Exit("exit_link_note", code, url, "exit_link", after_seconds=rules.redirect_seconds)


PLATFORM = Link()
