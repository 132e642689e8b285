"""What an earlier release misread is put right from the stored replies."""

from annotation.models import ModelCall, Response, Run
from annotation.rationales.models import Coding, Feedback, Generation
from tests.rationales.loop.studies import command, give_feedback
from tests.support.jobs import drain
from tests.support.model_runs import answers, runmodel
from tests.support.studies import load_folder, write_study


def test_a_models_answers_are_read_again(db, tmp_path, model):
    model.reply = lambda body: "Yes"
    runmodel(study := load_folder(write_study(tmp_path / "study", items=4)))
    stored = {"1": {"text": "Yes. Final answer: No"}, "2": {"text": "Yes. Wait."}, "3": {"outcome": "refused"}}
    for item, fields in stored.items():
        ModelCall.objects.filter(pk=Response.objects.get(trial__item=item).call_id).update(**fields)

    assert command("reread", study.slug)[0] == "Changed 3 answers.\n"

    assert answers("trial__item", "outcome", "answer", "correct") == [
        ("1", "answered", "No", False),
        ("2", "undecided", "", None),
        ("3", "refused", "", None),
        ("4", "answered", "Yes", False),
    ]
    assert Run.objects.get().outcomes == {"answered": 2, "undecided": 1, "refused": 1}
    assert command("reread", study.slug)[0] == "Nothing changed.\n" and len(model.requests) == 4


def test_revised_answers_leaks_and_a_models_verdicts_are_read_again(study, model):
    give_feedback(study, screens=1, suggestion="Change it to yes.")
    drain("revise")
    command("judge", study.slug, "--model", "openai:judge")
    runmodel(study)
    assert command("reread", study.slug)[0] == "Nothing changed.\n"
    theirs = Feedback.objects.filter(trial__assignment__kind="human")
    theirs.update(leak_flagged=False)
    Generation.objects.filter(step="revised_answer", feedback__in=theirs).update(text="Yes. No, so no.")
    ModelCall.objects.filter(codings__isnull=False).update(text="Edit made: no\nLeak: unsure")

    assert command("reread", study.slug)[0] == "Changed 1 generation, 1 leak flag and 2 verdicts.\n"

    assert theirs.get().leak_flagged and theirs.get().revisions.get(step="revised_answer").correct is False
    assert list(Coding.objects.values_list("label", "value")) == [("edit_made", False)]
