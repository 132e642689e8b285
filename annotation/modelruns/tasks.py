from annotation.core.job_registry import job
from annotation.modelruns import model_walk
from annotation.modelruns.chat import checking
from annotation.money import chat_budget

job(model_walk.PURPOSE)(model_walk.carry_out)
job(chat_budget.CHECK)(checking.check_again)
