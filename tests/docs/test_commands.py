"""Each page's commands, run in order by a real shell, in a folder that holds the files which the page shows."""

import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.api.accounts import ACCOUNT
from tests.docs.pages import WRITTEN, blocks
from tests.importing.batches import ANN, MAPPING, assignment
from tests.rationales.loop.studies import questions, scripted
from tests.support.fake_openai import FakeOpenAI
from tests.support.needs import FLAN, ROOT, hub_model, program
from tests.support.processes import Installation
from tests.support.studies import write_study, write_table

# Commands that would install, build or run the tests themselves, and what checks each of them.
ELSEWHERE = {
    r"\.venv/bin/pip install .*": "tests/install, and make install-models",
    r"docker compose up .*": "tests/production/test_compose.py",
}
SHELL = """set -eo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
manage() { "$PYTHON" "$ROOT/manage.py" "$@"; }
studyapp() {
  case $1 in
    serve) "$PYTHON" "$ROOT/manage.py" "$@" --port "$PORT" &
      until curl -sf "$URL/healthz"; do kill -0 $!; sleep 0.2; done ;;
    createsuperuser) manage "$@" --no-input --username "user$((++accounts))" --email a@a.test ;;
    *) manage "$@" ;;
  esac
}
make() { command make --dry-run --directory "$ROOT" "$@"; }
curl() { command curl --fail --noproxy '*' "$@"; }
set -x
"""
# What a page takes the reader to have done. `small` is a study of four items.
MINE = "cp -r small my-study; studyapp load my-study\n"
NAMED_ZERO_SHOT = "cp -r small zero-shot; studyapp load zero-shot\n"
ANSWERED = 'studyapp launch my-study --on link; (cd "$ROOT"; studyapp shell -c "$ANSWER")\n'
TOKEN = 'TOKEN=$(studyapp shell -c "$ACCOUNT" | tail -1)\n'
PILOT = 'studyapp simulate my-study --participants 3; studyapp load "$ROOT/studyapp/examples/few-shot"\n'
LABELLING = "cp -r small labelling; studyapp load labelling; studyapp serve\n"
BEFORE = {
    "docs/export.md": MINE + LABELLING + TOKEN,
    "docs/models.md": NAMED_ZERO_SHOT,
    "docs/recruiting.md": MINE + ANSWERED,
    "docs/pay.md": MINE + ANSWERED,
    "docs/analysis.md": MINE,
    "docs/report.md": MINE + ANSWERED + "studyapp export my-study --out export\n",
    "docs/sample-size.md": "studyapp new my-study --from model-judge; studyapp load my-study\n" + PILOT,
}
PANDAS = shlex.quote("import pandas; " + blocks("docs/export.md", "python")[0].text)
AFTER = {"docs/export.md": f'"$PYTHON" -c {PANDAS}'}
ANSWER = """
from annotation.models import Recruitment
from annotation.participation.slots import claim
from tests.support.studies import answer
answer(claim(Recruitment.objects.get(), "ann"))
"""
MODELS = {"docs/models.md": FLAN}


def stand_ins(app, openai):
    """For what the reader fills in, and for what would take minutes."""
    return {
        "http://127.0.0.1:8000": app.url,
        "my-pilot": "my-study-rehearsal",
        "--pilot pilot": "--pilot pilot --people 8 --trials 5",
        "https://the-tunnels-address.example": app.url,
        "studyapp_...": "$TOKEN",
        "docker compose exec -T web ": "",
        "docker compose exec web ": "",
        "studyapp restore lab.backup  ": "STUDYAPP_DATA_DIR=empty studyapp restore lab.backup ",
        "google/flan-t5-base": FLAN,
        "--people 2,4,6,8": "--people 2,4 --trials 20",
        "ori_pqal.json": "questions.csv",
        ".venv/bin/python -m tests.support.servers ": "",  # As `make test` runs it.
        ".venv/bin/pytest ": '"$PYTHON" -m pytest --collect-only -q -p no:cacheprovider --rootdir "$ROOT" "$ROOT"/',
    }


def commands(name):
    typed = [line[2:] for block in blocks(name, "text") for line in block.text.splitlines() if line.startswith("$ ")]
    return "\n".join([*(block.text for block in blocks(name, "sh")), *typed])


def furnish(folder, name):
    write_study(folder / "small", people=10, items=4)
    write_table(folder / "questions.csv", questions(5))
    write_table(
        folder / "pairs.csv", [{"claim": f"A {n}.", "hypothesis": f"B {n}.", "label": n % 2} for n in range(10)]
    )
    for number in (1, 2):
        write_table(folder / f"Batch_{number}_batch_results.csv", [assignment(number, ANN)])
    write_table(folder / "ratings.csv", [{"rater": f"r{n % 2}", "doc": n // 2, "score": 1 + n % 5} for n in range(8)])
    shutil.copy(ROOT / ".env.example", folder)
    (folder / "mapping.toml").write_text(MAPPING)
    examples = ROOT / "studyapp" / "examples"
    shutil.copy(examples / "labelling" / "items.tsv", folder / "my-pairs.tsv")
    shutil.copy(examples / "error-spans" / "items.csv", folder / "my-translations.csv")
    shutil.copy(examples / "arena" / "outputs.csv", folder / "my-replies.csv")
    shutil.copy(examples / "ranking" / "outputs.csv", folder / "my-summaries.csv")
    shutil.copy(examples / "best-worst" / "items.csv", folder / "my-texts.csv")
    shutil.copy(examples / "listening" / "items.csv", folder / "my-clips.csv")
    shutil.copytree(examples / "listening" / "clips", folder / "clips")
    for block in (block for block in blocks(name) if block.file):
        (folder / block.file).parent.mkdir(exist_ok=True)
        (folder / block.file).write_text(block.text, encoding="utf-8")


def run_in_a_terminal(script, app):
    """Someone at the keyboard agrees to each launch."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"yes\n" * 5)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    shell = subprocess.Popen(["bash", "-c", SHELL + script], cwd=app.folder, env=app.env, stdin=terminal, **options)
    try:
        return shell.communicate(timeout=600)[0], shell.returncode
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.model] * (name in MODELS)) for name in WRITTEN if commands(name)]
)
@pytest.mark.slow
def test_a_pages_commands_succeed(name, tmp_path, marketplace, monkeypatch):
    for needed in ("bash", "curl", "make"):
        program(needed)
    if name in MODELS:
        hub_model(MODELS[name])
    monkeypatch.delenv("STUDYAPP_MARKETPLACE_URL")
    furnish(tmp_path, name)
    with FakeOpenAI(scripted if "generate" in commands(name) else lambda body: "Yes") as openai:
        app = Installation(
            tmp_path, first_use="terminal" in name, **openai.environment, PYTHON=sys.executable, ROOT=str(ROOT)
        )
        app.env |= {"URL": app.url, "PORT": str(app.port), "ACCOUNT": ACCOUNT, "ANSWER": ANSWER}
        script = re.sub("|".join(ELSEWHERE), "", commands(name))
        for shown, used in stand_ins(app, openai).items():
            script = script.replace(shown, used)
        assert set(re.findall(r"://[^/\s]+", script)) <= {f"://127.0.0.1:{app.port}", f"://{openai.url.split('/')[2]}"}

        output, status = run_in_a_terminal(BEFORE.get(name, "") + script + AFTER.get(name, ""), app)

    assert status == 0, output
    assert "Traceback" not in output
