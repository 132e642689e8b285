from annotation.authoring import simulation_jobs
from annotation.core.job_registry import job
from annotation.core.jobs import Work


@job(simulation_jobs.JOB)
def simulate(work: Work) -> None:
    simulation_jobs.carry_out(work)
