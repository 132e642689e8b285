"""Registers the loop's model runs: generating, revising and judging."""

from annotation.modelruns import model_walk
from annotation.modelruns.rereading import REREADERS
from annotation.modelruns.runs import PURPOSES, Purpose
from annotation.rationales.loop import critiques, generating, judging, rereading, revising

PURPOSES[generating.PURPOSE] = Purpose(
    generating.outcomes, generating.count_answers, obstacle=generating.obstacle, replaced=generating.replacement_notice
)
PURPOSES[critiques.REVISE] = Purpose(
    revising.outcomes, generating.count_answers, advice=lambda run: revising.advice_on_cut_offs(run.study)
)
PURPOSES[judging.PURPOSE] = Purpose(judging.outcomes)
model_walk.WARNINGS.append(generating.freezing)
model_walk.FOLLOW_UPS.append(revising.follow_run)
REREADERS.update(
    {"generation": rereading.generations, "leak flag": rereading.leak_flags, "verdict": rereading.verdicts}
)
