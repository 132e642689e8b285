from annotation.services import simulation_jobs
from annotation.services.jobs import Work
from annotation.tasks.registry import job


@job(simulation_jobs.JOB)
def simulate(work: Work) -> None:
    simulation_jobs.carry_out(work)
