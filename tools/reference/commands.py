"""Every command and its options, from the commands' own parsers."""

from argparse import SUPPRESS, Action, ArgumentParser, HelpFormatter

from django.core.management import get_commands, load_command_class

from annotation.management.base import StudyappCommand
from studyapp.cli import VERBS
from tools.markdown import document, table

DJANGOS = {"-h", "--skip-checks", *StudyappCommand.suppressed_base_arguments}


def page() -> str:
    intro = "`studyapp VERB --help` prints the same. [Working in a terminal](terminal.md) shows the usual order."
    return document("Commands", intro, map(_command, VERBS))


def arguments_of(verb: str) -> list[Action]:
    return [a for a in _parser(verb)._actions if a.help != SUPPRESS and DJANGOS.isdisjoint(a.option_strings)]


def _parser(verb: str) -> ArgumentParser:
    return load_command_class(get_commands()[verb], verb).create_parser("studyapp", verb)


def _command(verb: str) -> str:
    rows = [[f"`{_usage(action)}`", _meaning(action)] for action in arguments_of(verb)]
    about = f"## {verb}\n\n{str(_parser(verb).description).rstrip('.')}."
    return f"{about}\n\n{table(['Argument', 'Meaning'], rows)}" if rows else about


def _usage(action: Action) -> str:
    value = "" if action.nargs == 0 else HelpFormatter("")._format_args(action, action.dest.upper())
    return " ".join(filter(None, [*action.option_strings[-1:], value]))


def _meaning(action: Action) -> str:
    return str(action.help) % vars(action) + " (required)" * bool(action.required and action.option_strings)
