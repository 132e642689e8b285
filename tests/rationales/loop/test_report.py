from tests.rationales.loop.studies import generate, questions, write_folder
from tests.support.reports import results_of, table
from tests.support.studies import load_folder, write_table


def test_examples_that_share_a_passage_are_one_cluster_although_nobody_was_shown_them(db, tmp_path, model, exported):
    folder, rows = write_folder(tmp_path / "repair", count=12), questions(12)
    shared = [row | {"passage": rows[number // 3 * 3]["passage"]} for number, row in enumerate(rows)]
    write_table(folder / "repair.csv", shared)

    study, _ = generate(load_folder(folder))

    passages = {row["example"]: row["passage"] for row in exported(study, "generations.csv")}
    assert [passages[f"q{number}"] for number in range(1, 8)] == ["q1"] * 3 + ["q4"] * 3 + ["q7"]
    last = table(results_of(study), "initial-scores")[-1]
    assert (last["accuracy"]["resampled"], last["difference"]["resampled"]) == ("4 passages", "4 passages")
