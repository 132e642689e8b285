from annotation.services import generating
from annotation.services.jobs import Work
from annotation.tasks.registry import job


@job(generating.PURPOSE)
def generate(work: Work) -> None:
    generating.carry_out(work)
