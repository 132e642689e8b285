from annotation.core.job_registry import job
from annotation.importing import uploaded

job(uploaded.JOB)(uploaded.build)
