from annotation.core.job_registry import job
from annotation.core.leases import Work
from annotation.modelruns import model_walk


@job(model_walk.PURPOSE)
def run_model(work: Work) -> None:
    model_walk.carry_out(work)
