import subprocess
import sys

from tests.support.needs import ROOT
from tests.support.processes import Installation
from tests.support.studies import write_study

SERVE_ONE_PARTICIPANT = """
import sys, threading
from wsgiref.simple_server import make_server

from studyapp.wsgi import application
from tests.support.visitors import visit

threading.Thread(target=make_server("127.0.0.1", int(sys.argv[1]), application).serve_forever, daemon=True).start()
print(visit(sys.argv[2]).finish().kind, *sys.modules)
"""


def test_serving_a_participant_imports_no_heavy_library(tmp_path):
    app = Installation(tmp_path)
    app.run("load", write_study(tmp_path / "study"))
    command = [sys.executable, "-c", SERVE_ONE_PARTICIPANT, str(app.port), app.run("launch", "study", "--on", "link")]

    output = subprocess.check_output(command, cwd=ROOT, env=app.env, text=True, timeout=120)

    reached, *modules = output.split()
    assert reached == "done"
    assert {"django", "pandas", "scipy", "matplotlib", "openai", "boto3", "rest_framework", "drf_spectacular"} & set(
        modules
    ) == {"django"}
