"""Works on an export's columns, and knows nothing of the database. What is listed here is the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from analysis.data.exclusions import speeder_cutoff
from analysis.stats.agreement import fleiss_kappa, krippendorff_alpha
from analysis.stats.spans import span_scores

if TYPE_CHECKING:
    from analysis.stats.bootstrap import paired_bootstrap

__all__ = ["fleiss_kappa", "krippendorff_alpha", "paired_bootstrap", "span_scores", "speeder_cutoff"]


def __getattr__(name: str) -> Any:
    """Import `paired_bootstrap` on first use: the web process imports this package, and must not load SciPy."""
    if name != "paired_bootstrap":
        raise AttributeError(f"module 'analysis' has no attribute {name!r}")
    return import_module("analysis.stats.bootstrap").paired_bootstrap


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
