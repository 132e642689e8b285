from annotation.services import critiques, generating, judging, revising
from annotation.services.jobs import Work
from annotation.tasks.registry import job


@job(generating.PURPOSE)
def generate(work: Work) -> None:
    generating.carry_out(work)


@job(critiques.REVISE)
def revise(work: Work) -> None:
    revising.carry_out(work)


@job(judging.PURPOSE)
def judge(work: Work) -> None:
    judging.carry_out(work)
