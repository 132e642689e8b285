"""The mappings that the docs show, and two for rarer layouts, by title."""

import re
import tomllib

from tests.support.needs import ROOT

SHOWN = re.findall(r"^```toml\n(.*?)^```", (ROOT / "docs" / "import.md").read_text(encoding="utf-8"), re.M | re.S)
NAMED_SIDES = """
title = "Which summary is better?"
id = "article"

[item]
article = "Input.article_id"

[[question]]
name = "better"
kind = "pick"
options = ["Left", "Right"]
tie = "Same"
sides = ["Input.left_system", "Input.right_system"]
answer.ticked = { Left = "Answer.left.on", Right = "Answer.right.on", Same = "Answer.same.on" }
"""
SLIDERS = """
title = "Inference ratings"
id = "pair"

[item]
pair = "Input.pair_id_{n}"
task = "Input.task_name_{n}"
premise = "Input.p_{n}"
hypothesis = "Input.h_{n}"

[[question]]
name = "rating"
kind = "likert"
scale = [0, 100]
answer = "Answer.rating{n}"

[[question]]
name = "nonsense"
answer = { column = "Answer.na{n}", map = { na = "Yes", "" = "No" } }

[analysis]
by = ["task"]
exclude.speeder = { faster_than = 150 }
"""
MAPPINGS = {tomllib.loads(text)["title"]: text for text in [*SHOWN, NAMED_SIDES, SLIDERS]}
