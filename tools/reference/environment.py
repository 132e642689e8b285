"""The environment variables, from their declarations beside the code that reads them."""

from types import ModuleType

from annotation.llm import hf_backend, openai_server
from annotation.recruiting.platforms.mturk import variables as mturk
from annotation.recruiting.platforms.prolific import variables as prolific
from studyapp import environment
from studytext.variables import Variable
from tools.markdown import docstring, document, table

MODULES = {
    "The server": environment,
    "Prolific": prolific,
    "MTurk": mturk,
    "Model servers": openai_server,
    "Local models": hf_backend,
}


def page() -> str:
    intro = (
        "None is needed to try studyapp on a laptop. Set them alike for the server, its workers and the commands. "
        "To use several model servers, [add a name to their variables](models.md#choosing-a-model)."
    )
    return document("Environment variables", intro, (_section(*one) for one in MODULES.items()))


def declared_in(module: ModuleType) -> list[Variable]:
    return [value for value in vars(module).values() if isinstance(value, Variable)]


def _section(heading: str, module: ModuleType) -> str:
    about = [docstring(module)] if module.__name__.endswith(".variables") else []
    rows = ([f"`{one.name}`", one.meaning] for one in declared_in(module))
    return "\n\n".join([f"## {heading}", *about, table(["Variable", "Meaning"], rows)])
