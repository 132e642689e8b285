from annotation.core.job_registry import job
from annotation.rationales.loop import generating, judging, revising

job(generating.PURPOSE)(generating.carry_out)
job(revising.PURPOSE)(revising.carry_out)
job(judging.PURPOSE)(judging.carry_out)
