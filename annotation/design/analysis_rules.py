"""Rules that tie the analysis settings to the rest of a study file."""

from collections.abc import Sequence

from annotation.design.problems import Findings
from annotation.design.schema import Design
from annotation.design.studyfile import NAME, check_known
from annotation.design.wording import fold


def check_analysis(design: Design, columns: Sequence[str] | None, findings: Findings) -> None:
    analysis = design.analysis
    check_known(analysis.blocks, design.blocks, "block", "analysis, blocks", findings)
    factors = [*analysis.by, *(comparison.column for comparison in analysis.compare)]
    if columns is not None:
        known = [*columns, "arm", "cell", "block", "position", *design.questions]
        unknown = [factor for factor in factors if fold(factor) not in map(fold, known)]
        check_known(unknown, known, "column", "analysis", findings)
    for kind in ("exclude", "group"):
        for name, rule in getattr(analysis, kind).items():
            check_known(rule.blocks, design.blocks, "block", f"analysis, {kind}, {name}", findings)
            if (rule.faster_than is None) == (rule.min_correct is None) or (rule.min_correct and not rule.blocks):
                remedy = "Give faster_than, or else blocks and min_correct."
                findings.error(f"{NAME}, analysis, {kind}, {name}", "this is not one rule", remedy)
