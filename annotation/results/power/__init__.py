"""How many people a study needs. Importing this loads pandas and SciPy, so do it where it is used."""

from annotation.results.power.estimating import Curve, Point, compiled_of, estimate_power
from annotation.results.power.targets import Assumptions

__all__ = ["Assumptions", "Curve", "Point", "compiled_of", "estimate_power"]
