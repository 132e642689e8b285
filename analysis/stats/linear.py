"""Sparse linear algebra that the models share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg, splu

from analysis.stats.resampling import Codes, Floats

RIDGE = 1e-12  # Enough to make a solution unique, and too little to show in a result.
MOST_FACTORED = 1_500  # Unknowns. Factoring more could fill the matrix in.


def indicators(codes: Codes, count: int | None = None, values: Any = 1.0) -> Any:
    """Make a matrix with a row for each code, and its value in that code's column."""
    shape = (len(codes), int(codes.max(initial=-1)) + 1 if count is None else count)
    return sparse.csr_array((np.broadcast_to(values, len(codes)), *_indices(codes)), shape)


def summing(clusters: Codes) -> Any:
    """Make the matrix that adds up the rows of each cluster."""
    shape = (int(clusters.max(initial=-1)) + 1, len(clusters))
    return sparse.csc_array((np.ones(len(clusters)), *_indices(clusters)), shape)


def _indices(codes: Codes) -> tuple[Any, Any]:
    """SciPy keeps the type that it is given, and 32 bits halve the memory."""
    return codes.astype(np.int32), np.arange(len(codes) + 1, dtype=np.int32)


def solver(matrix: Any) -> Callable[[Floats], Floats]:
    """Make the function that solves a symmetric system for each column. It may be singular, if it has a solution."""
    own = np.maximum(matrix.diagonal(), RIDGE * matrix.diagonal().max())
    firm, scaling, floor = matrix + sparse.diags_array(RIDGE * own), sparse.diags_array(1 / own), 1e-13 * own.max()
    if len(own) <= MOST_FACTORED:
        return splu(firm.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    return lambda sides: np.column_stack([cg(firm, side, rtol=1e-12, atol=floor, M=scaling)[0] for side in sides.T])
