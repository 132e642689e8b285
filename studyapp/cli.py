"""The `studyapp` command, which is also `manage.py`."""

import io
import os
import sys
from importlib.metadata import version

import django
import django.db
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

from annotation.core.db.faults import explain, fault_of
from annotation.core.garbage_collection import kept_for_good
from annotation.engine.problems import suggest

VERBS = [
    *("new", "validate", "phrases", "schema", "load", "simulate", "power", "preregister", "ethics"),
    *("launch", "sync", "pay", "runmodel", "generate", "revise", "judge", "reread"),
    *("exclude", "refill", "export", "report", "import"),
    *("demo", "serve", "createsuperuser", "doctor", "backup", "restore"),
]


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "studyapp.settings"
    if isinstance(sys.stdout, io.TextIOWrapper):  # A legacy terminal cannot show every character of a study.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with kept_for_good():
            django.setup()
        if sys.argv[1:] == ["--version"]:
            print(version("studyapp"))
        elif sys.argv[1:] in ([], ["help"], ["--help"], ["-h"]):
            print(usage())
        elif not sys.argv[1].startswith("-") and sys.argv[1] not in {*get_commands(), "help", "version"}:
            sys.exit(f'There is no command "{sys.argv[1]}". {suggest(sys.argv[1], VERBS)}')
        else:
            execute_from_command_line(["studyapp", *sys.argv[1:]])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except django.db.Error as error:  # Django's own commands, such as migrate.
        if not fault_of(error) or "--traceback" in sys.argv:
            raise
        sys.exit(explain(error))
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        sys.exit(130)


def usage() -> str:
    lines = [f"  {verb:<17}{load_command_class(get_commands()[verb], verb).help}" for verb in VERBS]
    footer = "studyapp VERB --help describes one. Django's own commands work too: studyapp help --commands"
    return "\n".join(["Usage: studyapp VERB [options]", "", *lines, "", footer])
