import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analysis.data.plan import Comparison
from annotation.core.database import prepare_database
from annotation.core.errors import Refusal
from annotation.engine.compiler import compile_folder
from annotation.engine.spec.studyfile import NAME
from annotation.management.base import StudyappCommand, count, find_study

ASSUMED = {
    "baseline": "the second side's true mean; default 0.6, chance, or the middle of a scale",
    "item_icc": "the share of variance that is due to items; default 0.2",
    "person_icc": "the share of variance that is due to people; default 0.15",
    "excluded": "the share of people who are excluded; default 0.1 if the study has exclusion rules",
}


class Command(StudyappCommand):
    help = "Simulate the chance of detecting an effect at several sample sizes, with the cost of each"
    needs_database = False  # A folder needs none.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", metavar="SLUG_OR_DIR", help="a loaded study, or a study folder")
        effect = "the true difference: 0.15 for 15 points of accuracy, or points of a rating scale"
        parser.add_argument("--effect", type=float, required=True, metavar="X", help=effect)
        parser.add_argument("--people", type=sizes, default=[], metavar="N,N", help="the sizes to try, per cell")
        for name, meaning in ASSUMED.items():
            parser.add_argument(f"--{name.replace('_', '-')}", type=float, metavar="X", help=meaning)
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--only", type=count, metavar="N", help="just the Nth comparison of the study file")
        which.add_argument("--compare", nargs=3, metavar=("COLUMN", "A", "B"), help="a comparison that it lacks")
        parser.add_argument("--paired-on", metavar="COLUMN", help="with --compare")
        parser.add_argument("--question", metavar="NAME", help="with --compare; default the first with a key")
        trials = "simulated studies at each size (400)"
        parser.add_argument("--trials", type=count, default=400, metavar="N", help=trials)
        parser.add_argument("--seed", type=int, default=0, metavar="N", help="decides every random draw (0)")
        parser.add_argument("--json", action="store_true", dest="as_json", help="print one JSON object instead")

    def handle(self, *, source: str, trials: int, as_json: bool, **options: Any) -> None:
        from annotation.results.power import estimating, targets

        if not (is_folder := (Path(source) / NAME).exists() or len(Path(source).parts) > 1):
            prepare_database()
        compiled = compile_folder(Path(source)) if is_folder else estimating.compiled_of(find_study(source))
        assumed = targets.Assumptions(**{n: options[n] for n in ("effect", *ASSUMED) if options[n] is not None})
        chosen = {"people": options["people"], "compare": _comparison(options), "only": options["only"]}
        with self.progress_bar(0, "trials") as bar:

            def advance(total: int) -> None:
                bar.total = total
                bar.update()

            curves = estimating.estimate_power(
                compiled, assumed, **chosen, count=trials, seed=abs(options["seed"]), on_trial=advance
            )
        pay = compiled.design.pay
        if as_json:
            found = {"trials": trials, "currency": pay.currency, "comparisons": list(map(estimating.as_json, curves))}
            self.stdout.write(json.dumps(found))
            return
        parts = [[*estimating.heading(curve.target), *_aligned(estimating.table(curve, pay))] for curve in curves]
        parts += [[estimating.footnote(curves[0].target, trials)], [estimating.verdict(curves, pay)]]
        self.stdout.write("\n\n".join("\n".join(lines) for lines in parts))


def sizes(text: str) -> list[int]:
    return [count(part.strip()) for part in text.split(",")]


def _comparison(options: dict[str, Any]) -> Comparison | None:
    if options["compare"]:
        column, *between = options["compare"]
        if not column.strip():
            raise Refusal("--compare needs the name of a column, and then two of its values.")
        given = {name: options[name] for name in ("paired_on", "question") if (options[name] or "").strip()}
        return Comparison(column=column, between=tuple(between), **given)
    if options["paired_on"] or options["question"]:
        raise Refusal("--paired-on and --question describe a comparison. Give it with --compare COLUMN A B.")
    return None


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(["", *(cell.rjust(width) for cell, width in zip(row, widths, strict=True))]) for row in rows]
