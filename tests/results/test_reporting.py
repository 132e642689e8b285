import csv
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError

from annotation.participation.slots import claim
from annotation.results import exclusions
from annotation.results.export import export_study
from tests.results.helpers import SPEEDER, command, rehearse, take
from tests.support.exports import contents, read
from tests.support.model_runs import runmodel
from tests.support.reports import results_in, results_of, table
from tests.support.studies import BLOCK, QUESTION, answer
from tests.support.sweeps import sweep

pytestmark = pytest.mark.django_db
AWKWARD = ["{1; 2} {{ x }} }", "a <b> c", "$x^ & 5% $", r"\input{x} _#", "=1+1", "NA"]
WHY = '[[question]]\nname = "why"\nkind = "text"\nlabel = "Why <i>so</i>?"\n'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def texts_in(svg):
    return [text.text for text in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_users_text_stays_text_and_every_source_gives_the_same_files(launch, tmp_path):
    items = [{"id": f"-{n}", "text": "Shown.", "label": "Yes", "topic": topic} for n, topic in enumerate(AWKWARD)]
    recruitment = launch(items=items, people=2, body=QUESTION + WHY + BLOCK + '[analysis]\nby = ["topic"]\n')
    for name in ("ann", "bo"):
        written = iter([*AWKWARD[:-1], "<script>alert(1)</script>"])
        answer(claim(recruitment, name), choose=lambda page, w=written: {"answer": ["Yes"], "why": [next(w)]})
    export_study(recruitment.study, tmp_path / "safe")
    export_study(recruitment.study, tmp_path / "raw", raw=True, identifiers=True)

    for name, source in {"a": "study", "b": tmp_path / "safe", "c": tmp_path / "raw"}.items():
        assert command("report", source, "--out", tmp_path / name)[0] == str(tmp_path / name / "report.html")

    out = tmp_path / "a"
    assert contents(out) == contents(tmp_path / "b") == contents(tmp_path / "c")
    assert not re.search(r"\d{4}-\d\d-\d\d", (out / "results.json").read_text(encoding="utf-8"))
    page = Page(out / "report.html")
    assert {*AWKWARD, "<script>alert(1)</script>"} <= set(page.texts) and not {"script", "i"} & page.tags
    assert all(source.startswith(("data:", "#")) for source in page.sources)
    assert {"a <b> c", "$x^ & 5% $", r"\input{x} _#"} <= set(texts_in(out / "figures/accuracy-by-topic.svg"))
    latex = (out / "tables/accuracy-by-topic.tex").read_text(encoding="utf-8")
    assert r"\textbackslash{}input\{x\} \_\#" in latex and r"\$x\textasciicircum{} \& 5\% \$" in latex
    assert [row["level"] for row in read(out, "tables/accuracy-by-topic.csv")] == [*AWKWARD[:4], "'=1+1", "NA"]
    assert not any(b"imulated data" in content for content in contents(out).values())


@pytest.mark.slow
def test_the_zero_shot_report_has_the_papers_figures_and_marks_each_as_simulated(tmp_path):
    copy = rehearse("zero-shot", 60)

    command("report", copy.slug, "--out", tmp_path)

    figures = {path.stem: path for path in tmp_path.glob("figures/*.svg")}
    paper = {"accuracy-by-category", "accuracy-by-prompt", "times-speeder", "sensitivity", "scores-nli_control"}
    assert paper | {"scores-surface_control", "flow", "comparisons"} <= figures.keys()
    assert all(any("Simulated data" in (text or "") for text in texts_in(path)) for path in figures.values())
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in figures.values())
    assert all("Simulated data" in path.read_text(encoding="utf-8") for path in tmp_path.glob("tables/*.tex"))
    results = results_in(tmp_path)
    assert len(set(table(results, "sensitivity", "rules", "group"))) == 10
    exported = exclusions.exclusion_reasons(copy)
    speeders = {copy.assignments.get(pk=pk).pseudonym for pk, reason in exported.items() if reason == "speeder"}
    assert speeders and {row["participant"] for row in table(results, "excluded")} == speeders
    assert table(results, "accuracy", "n") == [(60 - len(speeders),)]


@pytest.mark.parametrize(
    ("name", "sections"),
    sweep(
        ("labelling", {"accuracy", "sensitivity", "labels", "agreement"}),
        ("few-shot", {"accuracy", "comparisons", "learning", "answers"}),
        ("preference", {"wins", "ratings", "sensitivity"}),
        ("rationale-repair", {"rationales", "repairs"}),
        ("rationale-perception", {"rationales", "ratings"}),
    ),
)
def test_an_example_has_the_sections_of_its_design(name, sections):
    results = results_of(rehearse(name, 5))

    assert sections <= results["sections"].keys()
    assert results["simulated"] and results["methods"].startswith("These data are simulated")


def test_the_methods_paragraph_gives_what_happened(launch, clock, fake_openai):
    models = '[models]\nsystem = "Be brief."\ntemperature = 0.5\n[analysis.exclude.rushed]\nfaster_than = 30\n'
    recruitment = launch(items=1, people=4, body=QUESTION + BLOCK + models)
    claim(recruitment, "gone")
    for name, seconds, say in [("ann", 360, "Yes"), ("bo", 500, "No"), ("cy", 10, "Yes")]:
        take(recruitment, clock, name, seconds, say)
    runmodel(recruitment.study)

    methods = results_of(recruitment.study)["methods"]

    for fact in [
        "We recruited participants through a link.",
        "Pay was $0.50 plus $0.10 for each",
        "earned $0.57 on average; the median time was 6.0 minutes, and the median hourly rate $6.00",
        "Of 4 participants who started, 3 completed the study (1 dropped out).",
        "We excluded 1 who took less than 30 s, which left 2.",
        "openai:fake (served as fake-served)",
        "temperature 0.5 and the system prompt “Be brief.”",
        "frozen at launch",
    ]:
        assert fact in methods


def test_a_cutoff_below_zero_is_a_warning_of_the_export_and_the_report(launch, clock, tmp_path):
    recruitment = launch(items=1, people=3, body=QUESTION + BLOCK + SPEEDER)
    for name, seconds in {"ann": 1, "bo": 2, "cy": 500}.items():
        take(recruitment, clock, name, seconds)

    _, said = command("export", "study", "--out", tmp_path / "out")

    (warning,) = results_of(recruitment.study)["warnings"]
    assert "not above zero" in warning and f"Warning: {warning}" in said


def test_a_report_replaces_only_its_own_files_and_marks_unplanned_columns(launch, tmp_path):
    answer(claim(launch(), "ann"))
    out = tmp_path / "out"
    command("report", "study", "--out", out, "--by", "LABEL")
    assert table(results_in(out), "unplanned-accuracy-by-label", "level", "accuracy") == [("No", 0), ("Yes", 1)]
    (out / "figures/mine.svg").write_text("mine")

    command("report", "study", "--out", out)

    assert (out / "figures/mine.svg").exists() and not list(out.glob("*/unplanned*"))


def test_bad_input_is_refused_with_its_cause(launch, tmp_path):
    recruitment = launch()
    answer(claim(recruitment, "ann"))
    export_study(recruitment.study, export := tmp_path / "export")

    def refused(source, cause, *more):
        with pytest.raises(CommandError, match=cause):
            command("report", source, "--out", tmp_path / "out", *more)

    refused("stduy", 'no study "stduy"')
    refused(tmp_path / "study", "is not an export")
    refused(export / "responses.csv", "is a file")
    refused(export, "no column “lable”", "--by", "lable")
    rows = read(export)
    with (export / "responses.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([list(rows[0]), *(row.values() for row in rows)])
    refused(export, "another separator")
    assert not (tmp_path / "out").exists()
