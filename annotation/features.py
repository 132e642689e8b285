"""Imports what each feature registers, so that the code below a feature never has to name it.

A feature's `plugins` need no Django: kinds of question, displays and settings. Its `hooks` may use the database, its
`admin` has its pages for researchers, and its `tasks` are what workers do. Each is a module, or a package of modules.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Literal


@cache
def load(part: Literal["plugins", "hooks", "admin", "tasks"]) -> None:
    """Import this part of every feature that has one."""
    for folder in sorted(path.parent for path in Path(__file__).parent.glob("*/__init__.py")):
        name = f"annotation.{folder.name}.{part}"
        if (folder / part / "__init__.py").is_file() or (folder / f"{part}.py").is_file():
            for module in iter_modules(getattr(import_module(name), "__path__", ()), f"{name}."):
                import_module(module.name)
