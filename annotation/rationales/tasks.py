from annotation.core.job_registry import job
from annotation.rationales.loop import controls, generating, judging, revising

job(generating.PURPOSE)(generating.carry_out)
job(revising.PURPOSE)(revising.carry_out)
job(controls.PURPOSE)(controls.carry_out)
job(judging.PURPOSE)(judging.carry_out)
