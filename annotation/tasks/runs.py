from annotation.services import model_walk
from annotation.services.jobs import Work
from annotation.tasks.registry import job


@job(model_walk.PURPOSE)
def run_model(work: Work) -> None:
    model_walk.carry_out(work)
