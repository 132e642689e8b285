"""The report's sections on rationales and their repair. No other part of `analysis` knows of them."""

BASELINE = "none"
FORMAT_ORDER = (BASELINE, "markup_mask", "annotated_report", "procedural", "subquestions", "decision_tree")
