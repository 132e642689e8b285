import pytest


def sweep(quick, *others):
    """Cases of one behaviour. `make test` runs the first, and leaves the others to `make test-all`."""
    slow = (case if isinstance(case, tuple) else (case,) for case in others)
    return [quick, *(pytest.param(*case, marks=pytest.mark.slow) for case in slow)]
