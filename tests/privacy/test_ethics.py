import pytest
from django.conf import settings
from django.core.management import CommandError, call_command

from annotation.models import Assignment
from tests.admin.pages import body, url
from tests.support.studies import HEAD, load_folder, write_study

EXAMPLES = sorted(path.parent for path in settings.EXAMPLES.glob("*/study.toml"))


def packet(source, out):
    call_command("ethics", source, "--out", out)
    return (out / "ethics.html").read_text(encoding="utf-8"), (out / "consent.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("folder", EXAMPLES, ids=lambda folder: folder.name)
def test_each_examples_packet_has_consent_screens_and_pay_and_needs_no_other_file(folder, tmp_path):
    page, consent = packet(folder, tmp_path)

    assert all(part in page for part in ('data-page="consent"', "Hourly rate", "IP address"))
    assert 'data-page="trial"' in page or 'data-page="survey"' in page
    assert "What is recorded" in consent
    assert ("to a language model" in consent) == (folder.name == "rationale-repair")
    assert "<script" not in page and '<link rel="stylesheet"' not in page


def test_a_loaded_studys_packet_has_its_own_words_as_text_and_takes_no_place(db, tmp_path, admin_client):
    items = [{"id": "1", "text": "a <b> c {name}", "label": "Yes"}]
    head, files = HEAD + 'contact = "lab@example.org"\n', {"consent.md": "You earn {base}."}
    study = load_folder(write_study(tmp_path / "study", items=items, people=3, head=head, files=files))

    page, consent = packet("study", tmp_path / "out")

    assert "You earn $0.50." in consent
    assert all(part in page for part in ("a &lt;b&gt; c {name}", "lab@example.org", "$1.50 to $1.80, before fees"))
    assert body(admin_client.get(url("study", study, "ethics"))) == page
    assert not Assignment.objects.exists()


def test_a_studys_own_consent_text_is_never_overwritten(tmp_path):
    folder = write_study(tmp_path / "study", files={"consent.md": "Mine."})

    with pytest.raises(CommandError, match="Choose another"):
        packet(folder, folder)

    assert (folder / "consent.md").read_text() == "Mine."
