"""Works on an export's columns, and knows nothing of the database. What is listed here is the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from analysis.data.exclusions import speeder_cutoff
from analysis.stats.agreement import fleiss_kappa, krippendorff_alpha

if TYPE_CHECKING:
    from analysis.stats.bootstrap import paired_bootstrap
    from analysis.stats.spans import span_scores

__all__ = ["fleiss_kappa", "krippendorff_alpha", "paired_bootstrap", "span_scores", "speeder_cutoff"]

# Imported on first use: the web process imports this package, and must not load NumPy or SciPy.
_HEAVY = {"paired_bootstrap": "analysis.stats.bootstrap", "span_scores": "analysis.stats.spans"}


def __getattr__(name: str) -> Any:
    if name not in _HEAVY:
        raise AttributeError(f"module 'analysis' has no attribute {name!r}")
    return getattr(import_module(_HEAVY[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
