"""Draws a figure once, and saves it in each format."""

import threading
import warnings
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import matplotlib.style

from analysis.sections.parts import Canvas, Figure
from analysis.sections.parts.style import RC, make_room_for_mark, mark_simulated

UNDATED: dict[str, Any] = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
# Matplotlib's settings belong to the process, and a worker has several threads.
SETTINGS = threading.Lock()


def render(figure: Figure, simulated: bool, formats: Sequence[str] = ("svg", "pdf")) -> dict[str, bytes]:
    with SETTINGS, matplotlib.style.context(["default", RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        canvas = Canvas((figure.width, figure.height), dpi=72, layout="constrained")
        figure.draw(canvas)
        if simulated:
            make_room_for_mark(canvas)
        _settle(canvas)
        if simulated:
            mark_simulated(canvas)
        return {suffix: _saved(canvas, suffix) for suffix in formats}


def _settle(canvas: Canvas) -> None:
    """Lay it out once, and not again for each format: that takes longer than the drawing."""
    engine: Any = canvas.get_layout_engine()
    engine.execute(canvas)
    canvas.set_layout_engine(None)


def _saved(canvas: Canvas, suffix: str) -> bytes:
    file = BytesIO()
    canvas.savefig(file, format=suffix, dpi=170, metadata=UNDATED[suffix])
    return file.getvalue()
