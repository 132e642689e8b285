from annotation.core.job_registry import job
from annotation.core.jobs import Work
from annotation.rationales.loop import critiques, generating, judging, revising


@job(generating.PURPOSE)
def generate(work: Work) -> None:
    generating.carry_out(work)


@job(critiques.REVISE)
def revise(work: Work) -> None:
    revising.carry_out(work)


@job(judging.PURPOSE)
def judge(work: Work) -> None:
    judging.carry_out(work)
