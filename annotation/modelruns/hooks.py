"""Registers the purpose of a run in which a model takes a study."""

from annotation.modelruns import model_walk, runs

runs.PURPOSES[model_walk.PURPOSE] = runs.Purpose(model_walk.outcomes, before_resume=model_walk.follow_study)
