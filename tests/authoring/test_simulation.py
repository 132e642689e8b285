from collections import Counter
from statistics import median

import pytest
from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

from annotation.authoring.simulation import simulate
from annotation.core.errors import Refusal
from annotation.models import Response, Trial
from annotation.studies.rehearsal import make_rehearsal
from tests.support.studies import load_folder, write_study

pytestmark = pytest.mark.django_db


def rehearse(name):
    return make_rehearsal(load_folder(settings.EXAMPLES / name))


def answers(study):
    fields = ("trial__assignment__pseudonym", "trial__item", "question", "answer", "trial__response_ms")
    return list(Response.objects.filter(trial__assignment__study=study).order_by("pk").values_list(*fields))


@pytest.mark.slow
def test_a_full_zero_shot_run_with_drop_outs_ends_with_three_completions_in_every_cell():
    copy = rehearse("zero-shot")

    states = simulate(copy, 10_000)

    completed = copy.assignments.filter(state="completed")
    assert Counter(Counter(completed.values_list("cell", flat=True)).values()) == {3: 194}
    assert set(states) == {"completed", "expired"}
    assert not copy.rehearsal_of.assignments.exists()
    times = [a.total for a in completed.annotate(total=Sum("trials__response_ms"))]
    assert 20 < sum(time < median(times) / 3 for time in times) < 80
    assert not Trial.objects.filter(answered_at__gt=timezone.now()).exists()


@pytest.mark.parametrize("name", ["few-shot", "labelling", "preference"])
def test_as_many_finish_as_were_asked_for_and_all_are_marked_simulated(name):
    copy = rehearse(name)

    assert simulate(copy, 6)["completed"] == 6

    assert set(copy.assignments.values_list("kind", "participant")) == {("simulated", None)}
    assert not copy.assignments.filter(state="active").exists()


def test_the_seed_decides_every_answer_and_time():
    runs = [rehearse("preference") for _ in range(3)]
    for copy, seed in zip(runs, (1, 1, 2), strict=True):
        simulate(copy, 5, seed)

    assert answers(runs[0]) == answers(runs[1]) != answers(runs[2])
    assert [copy.slug[10:] for copy in runs] == ["-rehearsal", "-rehearsal-2", "-rehearsal-3"]


def test_people_differ_in_skill(tmp_path):
    copy = make_rehearsal(load_folder(write_study(tmp_path / "study", items=40, people=25)))

    simulate(copy, 25)

    right = Response.objects.filter(correct=True, trial__assignment__state="completed")
    scores = sorted(Counter(right.values_list("trial__assignment", flat=True)).values())
    assert scores[0] < 28 and scores[-1] > 36


def test_a_real_study_takes_no_simulated_people(launch):
    with pytest.raises(Refusal, match="real study"):
        simulate(launch().study, 1)
