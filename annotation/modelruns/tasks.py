from annotation.core.job_registry import job
from annotation.modelruns import model_walk

job(model_walk.PURPOSE)(model_walk.carry_out)
