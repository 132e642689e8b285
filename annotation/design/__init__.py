"""The study folder and its plan. Nothing here needs Django."""

from annotation.design.compiler import Compiled, compile_folder
from annotation.design.problems import DesignError

__all__ = ["Compiled", "DesignError", "compile_folder"]
