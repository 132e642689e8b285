"""Behind the deployment's own Caddyfile, over TLS."""

import pytest
import requests
from playwright.sync_api import expect

from tests.browser.researcher import PASSWORD, download_responses, launch_and_copy_link, log_in, take_part
from tests.production.stack import caddy
from tests.support.processes import Installation, free_port


@pytest.mark.parametrize("path", ["", "/lab"], ids=["root", "lab"])
@pytest.mark.slow
def test_log_in_static_files_and_a_whole_study_work_over_https(tmp_path, open_tab, path):
    public = f"https://localhost:{(port := free_port())}{path}"
    app = Installation(tmp_path, DJANGO_SUPERUSER_PASSWORD=PASSWORD, STUDYAPP_PUBLIC_URL=public)
    app.run("new", "pairs", "--from", "labelling")
    app.run("load", "pairs")
    app.run("createsuperuser", "--noinput", "--username", "rita", "--email", "rita@example.org")
    researcher = open_tab(ignore_https_errors=True, permissions=["clipboard-read", "clipboard-write"])
    participant, replies = open_tab(ignore_https_errors=True), []
    for tab in (researcher, participant):
        tab.on("response", lambda reply: replies.append((reply.url, reply.status)))

    with app.serving(), caddy(tmp_path, port, path, f"127.0.0.1:{app.port}") as authority:
        log_in(researcher, f"{public}/")
        given = take_part(participant, link := launch_and_copy_link(researcher))
        researcher.reload()
        expect(researcher.get_by_role("link", name="1 Completed")).to_be_visible()
        rows = download_responses(researcher)
        forged = requests.post(f"{public}/admin/login/", {"username": "rita", "password": PASSWORD}, verify=authority)
        untrusted = app.attempt("doctor").stderr
        app.env["REQUESTS_CA_BUNDLE"] = str(authority)
        verdict = app.run("doctor")

    assert link.startswith(f"{public}/s/") and len(rows) == len(given) > 0
    assert [(url, status) for url, status in replies if status >= 400 or not url.startswith(f"{public}/")] == []
    assert {"study.css", "console.css"} <= {url.split("?")[0].rsplit("/")[-1] for url, _ in replies}
    assert forged.status_code == 403
    assert "certificate that is not trusted" in untrusted and verdict == "No faults."
