import io
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError

from annotation.authoring.simulation import simulate
from annotation.core.errors import Refusal
from annotation.models import Report, Study
from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from annotation.results import reporting
from annotation.results.export import export_study
from annotation.results.stale_reports import fingerprint
from annotation.studies.rehearsal import make_rehearsal
from tests.admin.pages import url
from tests.support.exports import column, contents
from tests.support.model_runs import answers, runmodel
from tests.support.reports import results_of, table
from tests.support.studies import answer, load_folder
from tests.waves.pair import FIRST, SECOND, finish

RATING = '[[question]]\nname = "r"\nkind = "slider"\nlabel = "How true?"\n'
CHANGE = '[analysis]\nchange.c = { before = "earlier.r", after = "r" }'


def test_an_export_holds_each_earlier_wave_as_its_own_export_would(pair, tmp_path):
    pair.both("ann", "bo", days=0)
    finish(pair.two, "bo"), finish(three := pair.third(), "bo")

    export_study(three, out := tmp_path / "out")
    export_study(pair.one, alone := tmp_path / "alone")

    ann, bo = (attempt.pseudonym for attempt in pair.done.values())
    folders = (out, out / "earlier", out / "earlier/earlier")
    assert [column(folder, "person", "participants.csv") for folder in folders] == [[bo], [bo], [ann, bo]]
    assert column(out, "participant", "participants.csv") != [bo]
    assert contents(folders[2]) == contents(alone)


def test_exporting_again_leaves_no_earlier_ids_and_overwrites_nobodys_folder(pair, tmp_path):
    pair.both("ann", days=0)
    export_study(pair.two, out := tmp_path / "out", identifiers=True)
    assert column(out / "earlier", "platform_id", "identifiers.csv") == ["ann"]
    assert pair.one.events.filter(after="identifiers exported").exists()

    export_study(pair.two, out)
    assert not (out / "earlier/identifiers.csv").exists()
    export_study(pair.one, out)
    assert not (out / "earlier").exists()
    export_study(pair.one, out / "earlier")
    with pytest.raises(Refusal, match="would overwrite earlier"):
        export_study(pair.two, out)


@pytest.mark.parametrize(
    ("role", "files"), [("owners", {"responses", "identifiers"}), ("viewers", {"responses"}), ("", set())]
)
def test_a_download_has_only_what_its_reader_may_see_of_the_earlier_wave(pair, client, role, files):
    pair.both("ann")
    client.force_login(eve := User.objects.create(username="eve", is_staff=True))
    pair.two.owners.add(eve)
    if role:
        getattr(pair.one, role).add(eve)

    names = ZipFile(io.BytesIO(client.post(url("study", pair.two, "export-identifiers")).getvalue())).namelist()

    assert {name for name in ("responses", "identifiers") if f"two/earlier/{name}.csv" in names} == files


def test_a_stored_report_follows_the_earlier_wave_and_is_kept_from_a_newcomer_who_may_not_see_it(pair, client):
    link = pair.both("ann")
    Report.objects.create(
        study=pair.two, page=b"Tea", archive=b"", built_at=link.created_at, fingerprint=fingerprint(pair.two)
    )
    client.force_login(eve := User.objects.create(username="eve", is_staff=True))
    pair.two.viewers.add(eve)
    assert client.get(url("study", pair.two, "report-page")).status_code == 302
    pair.one.viewers.add(eve)
    assert client.get(url("study", pair.two, "report-page")).content == b"Tea"

    finish(pair.one, "bo")

    assert not reporting.is_current(pair.two)


def test_the_rate_of_return_leaves_out_people_who_are_not_yet_due(pair, clock):
    pair.both("ann", "bo", people=3)
    assert "2 people are not yet due" in results_of(pair.two)["methods"]
    clock.advance(days=10)
    finish(pair.two, "ann"), finish(pair.one, "cy"), finish(pair.one, "di")

    found, digest = results_of(pair.two), fingerprint(pair.two)

    assert table(found, "return", "n", "returned")[0] == (2, 1)
    assert "Of 2 people in its analysis who were due, 1 came back. 2 people are not yet due" in found["methods"]
    clock.advance(days=10)
    assert table(results_of(pair.two), "return", "n", "returned")[0] == (4, 1) and fingerprint(pair.two) != digest


def test_a_model_skips_the_blocks_that_need_an_earlier_wave(pair, fake_openai):
    def block(name, label):
        question = f'[[question]]\nname = "{name}"\nkind = "choice"\nlabel = "{label}"\noptions = ["Yes", "No"]\n'
        return f'{question}[[block]]\nname = "{name}"\nask = ["{name}"]\n'

    blocks = block("still", "{answer.belief}?") + block("why", "{answer.still}?") + block("fresh", "Is tea hot?")
    pair.first()

    _, said = runmodel(pair.second(blocks + '[models]\nblocks = ["still", "why", "fresh"]'))

    assert answers("question") == [("fresh",)] and 'The model skips "still", "why".' in said
    with pytest.raises(CommandError, match="or an earlier wave"):
        runmodel(pair.second(blocks + '[models]\nblocks = ["why"]'))


def test_a_simulation_brings_back_most_of_a_rehearsal_and_no_real_person(pair):
    finish(pair.first(people=8), "ann")

    simulate(copy := make_rehearsal(pair.second(people=8)), 16)

    back = list(copy.assignments.all())
    assert copy.follows.rehearsal_of == pair.one and 8 < len(back) < copy.follows.assignments.completers().count()
    for one in back:
        assert (one.earlier.study, one.earlier.arm, one.earlier.state) == (copy.follows, one.arm, "completed")
        assert one.started_at > one.earlier.finished_at
    assert make_rehearsal(pair.two).follows == copy.follows
    assert Study.objects.filter(rehearsal_of=pair.one).count() == 1


def test_a_third_wave_with_short_arms_is_simulated_through_both_before_it(pair):
    pair.first(people=4), pair.second(people=4)

    states = simulate(copy := make_rehearsal(pair.third(people=1)), 5)

    assert states["completed"] == 2
    assert all(one.earlier.earlier.arm == one.arm for one in copy.assignments.all())


def rate_claims(pair, slug, numbers, people, column="text", more="", follows="", batch=0):
    """Each person gives a claim its own number, in a table with no ids."""
    body = f'items = {{ file = "items.csv" }}\n{RATING}[[block]]\nname = "main"\nshow = ["{column}"]\n{more}'
    assign = f"1, items_per_person = {batch}" if batch else 2
    folder = pair.write(slug, body, people=assign, arms="", follows=follows, days=0)
    (folder / "items.csv").write_text(column + "".join(f"\nClaim {number}" for number in numbers))
    study = load_folder(folder)
    for name in people:
        answer(claim(launch_link(study), name), choose=lambda page: {"r": [page.stimuli[0].text.split()[1]]})
    return study


@pytest.mark.parametrize("column", ["text", "renamed"])
def test_across_waves_an_item_is_what_it_shows_and_not_its_row(pair, column):
    rate_claims(pair, "one", range(6), "ab")

    found = results_of(rate_claims(pair, "two", (5, 4, 3, 9), "ab", column, CHANGE, follows="one"))

    assert table(found, "changes", "before", "difference", "n") == [(4, 0, 6)]
    assert table(found, "unpaired", "n", "lost", "other") == [(8, 2, 2)]
    assert any("leaves out 2 of 8 answers" in warning for warning in found["warnings"])


def test_people_get_the_batch_of_items_that_they_had_in_whatever_order_they_return(pair):
    rate_claims(pair, "one", range(8), "abcd", batch=2)

    found = results_of(rate_claims(pair, "two", range(8), "dcba", more=CHANGE, follows="one", batch=2))

    assert table(found, "changes", "difference", "n") == [(0, 8)] and "unpaired" not in found["sections"]


def test_the_report_says_whom_a_rewording_in_the_earlier_wave_leaves_out(pair):
    analysis = '[analysis]\nchange.c = { before = "earlier.sure", after = "still", answer = "Yes" }'
    finish(pair.first(), "ann")
    pair.first(FIRST.replace("Are you sure?", "Are you certain?"))
    finish(pair.one, "bo"), pair.second(SECOND + analysis, days=0)
    finish(pair.two, "ann"), finish(pair.two, "bo")

    found = results_of(pair.two)

    assert table(found, "unpaired", "n", "outside", "reworded", "other") == [(2, 0, 1, 0)]
    assert any("before it was reworded" in warning for warning in found["warnings"])


def test_who_came_back_is_shown_by_an_arm_that_was_kept_across_a_wave_without_arms(pair):
    pair.both("ann", "bo", days=0, arms="")
    finish(pair.two, "ann"), finish(pair.two, "bo"), finish(three := pair.third(), "ann")

    counts = dict(table(results_of(three), "return", "level", "returned"))

    assert counts == {"All": 1, pair.done["ann"].arm: 1, pair.done["bo"].arm: 0}


def test_a_follow_up_repeats_the_earlier_answer_about_the_same_item(pair):
    rate_claims(pair, "one", (11, 22, 33), "a")
    study = rate_claims(pair, "two", (33, 44, 11), "", more='text = "Before: {answer.r}."\n', follows="one")
    said = []

    answer(
        claim(launch_link(study), "a"), choose=lambda page: said.append(dict(page.fills)["answer.r"]) or {"r": ["5"]}
    )

    assert said == ["33", "", "11"]


@pytest.mark.parametrize(
    ("header", "shown", "pairs"), [("topic,claim", '"topic", "claim"', 2), ("topic,x", '"topic"', 0)]
)
def test_a_column_that_many_items_share_pairs_none_of_them(pair, header, shown, pairs):
    def wave(slug, header, shown, more="", **options):
        body = f'items = {{ file = "items.csv" }}\n{RATING}[[block]]\nname = "main"\nshow = [{shown}]\n{more}'
        folder = pair.write(slug, body, people=1, arms="", days=0, **options)
        (folder / "items.csv").write_text(f"{header}\nTea,Claim 1\nTea,Claim 2")
        said = []
        attempt = claim(launch_link(study := load_folder(folder)), "ann")
        answer(attempt, choose=lambda page: said.append(dict(page.fills).get("answer.r")) or {"r": [str(len(said))]})
        return study, said

    wave("one", "topic,text", '"topic", "text"')
    study, repeated = wave("two", header, shown, 'text = "{answer.r}"\n' + CHANGE, follows="one")

    found = results_of(study)
    assert repeated == (["1", "2"] if pairs else ["", ""])
    assert table(found, "changes", "difference", "n") == [(0, 2)] if pairs else "changes" not in found["sections"]
