from tests.support.processes import Installation
from tests.support.studies import write_study


def test_text_that_the_terminal_cannot_encode_is_escaped(tmp_path):
    folder = write_study(tmp_path / "study", items=[{"id": "1", "text": "猫 is a cat.", "label": "Yes"}])

    done = Installation(tmp_path, PYTHONIOENCODING="cp1252").attempt("validate", folder)

    assert done.returncode == 0, done.stderr
    assert "\\u732b is a cat." in done.stdout
