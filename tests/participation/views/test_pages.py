import json
import re

import pytest
import tomlkit
from django.test import Client

from annotation.engine.compiler import compile_folder
from annotation.engine.spec.phrases import PHRASES, TRANSLATIONS, translated
from annotation.participation.views.prose import Prose, prose
from tests.participation.views.texts import LOOKALIKES, MARKUP
from tests.participation.views.visitor import enter, start
from tests.support.studies import BLOCK, HEAD, QUESTION, write_study


def test_cells_are_shown_as_written(launch):
    texts = LOOKALIKES + MARKUP
    items = [{"id": str(number), "text": text, "label": "Yes"} for number, text in enumerate(texts)]

    pages = start(launch(items=items, each=len(items))).to_the_end()

    assert sorted(text for page in pages for text in page.stimuli) == sorted(texts)


def test_labels_and_options_are_shown_as_written(launch):
    options = ['a <b> "c"', "{{ x }}", "lower case", "&amp;"]
    question = f'[[question]]\nname = "a<b>"\nkind = "likert"\nlabel = "<i>How?"\noptions = {json.dumps(options)}\n'

    page = start(launch(items=1, body=question + BLOCK))

    assert page.options == {"a<b>": options}
    assert all(text in page.text for text in [*options, "<i>How?"])
    assert page.answer().kind == "done"


def test_rows_of_a_grid_share_one_heading(launch):
    grid = '[[question]]\nname = "rate"\nkind = "likert"\nlabel = "Rate it"\noptions = ["1", "2"]\n'

    page = start(launch(body=grid + 'rows = { clear = "Clear", kind = "Kind" }\n' + BLOCK))

    assert page.text.count("Rate it") == 1 and list(page.options) == ["rate.clear", "rate.kind"]


def test_every_fixed_phrase_can_be_replaced(launch):
    phrases = "[phrases]\n" + "".join(f'{name} = "ש"\n' for name in PHRASES)
    head = HEAD.replace("A small study", "ש") + 'language = "he"\ndirection = "rtl"\n'
    question = '[[question]]\nname = "q"\nkind = "choice"\nlabel = "ש"\noptions = ["1", "2"]\ngold = "1"\n'
    body = question + BLOCK + "reveal = true\n" + phrases
    recruitment = launch(items=[{"id": "1", "text": "ש"}], head=head, body=body, files={"instructions.md": "ש"})

    pages = [enter(recruitment).send(_decline="1"), start(recruitment).send().send()]
    pages += [*enter(recruitment).to_the_end(), enter(recruitment, "late")]

    assert {page.kind for page in pages} == {"declined", "trial", "reveal", "done", "full"}
    assert all('<html lang="he" dir="rtl">' in page.html for page in pages)
    assert re.findall("[a-z]+", re.sub(r"\S*/withdraw/|\bann\b", "", " ".join(page.text for page in pages))) == []


def test_instructions_can_be_read_again(launch):
    instructions = start(launch(body=QUESTION + BLOCK, files={"instructions.md": "Be *quick*."}))

    assert instructions.kind == "instructions"
    assert re.search("<details>.*Be <em>quick</em>", instructions.send().html)


def test_markdown_runs_nothing_and_loads_nothing():
    html = prose("<script>x</script> ![a](https://example.org/a.png) [b](javascript:x)")

    assert "&lt;script&gt;" in html and "<img" not in html and 'href="javascript' not in html


def test_links_open_in_a_new_tab():
    assert 'href="https://example.org" target="_blank" rel="noopener noreferrer"' in prose("[a](https://example.org)")


def test_headings_fit_under_the_pages_own():
    heading, body = Prose().titled("# Top\n### One\n##### Two\n## Three")

    assert (heading, re.findall(r"<(h\d) [^>]*>(\w+)", body)) == (
        "Top",
        [("h2", "One"), ("h3", "Two"), ("h2", "Three")],
    )


def test_pages_keep_their_address_private_and_may_be_framed(launch):
    for page in enter(launch(items=1)).to_the_end():
        headers = page.response.headers
        assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("private, no-cache", "no-referrer")
        assert "noindex" in headers["X-Robots-Tag"]
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "frame-ancestors" not in headers["Content-Security-Policy"]


def test_researcher_pages_refuse_frames_and_need_a_csrf_token(db):
    client = Client(enforce_csrf_checks=True)

    assert client.get("/admin/login/")["X-Frame-Options"] == "DENY"
    assert client.post("/admin/login/", {"username": "a", "password": "b"}).status_code == 403


@pytest.mark.parametrize("language", [file.stem for file in TRANSLATIONS.iterdir()])
def test_a_translation_has_every_phrase_with_its_placeholders(tmp_path, language):
    body = QUESTION + BLOCK + tomlkit.dumps({"phrases": translated(language)})

    assert translated(language).keys() == PHRASES.keys()
    assert compile_folder(write_study(tmp_path, body=body)).warnings == ()


def test_a_french_study_is_in_french_but_for_its_own_phrases(launch):
    recruitment = launch(head=HEAD + 'language = "fr-CA"\nphrases = { agree = "On y va" }\n')

    page = " ".join(enter(recruitment).text.split())

    assert "Avant de commencer" in page and "Rémunération : 0,50 USD" in page
    assert "On y va" in page and "J’accepte" not in page
