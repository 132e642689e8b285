"""The look of every figure. The colours are Okabe and Ito's, and shapes or labels repeat what a colour says."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import offset_copy

from analysis.sections.parts.names import readable

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777", "#F0E442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
INK, MUTED, FAINT = "#1c2330", "#667085", "#e4e7ec"
SIMULATED = "Simulated data: no person gave these answers"
STRIP = 0.2  # Inches.
RC: Any = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 7.5,
    "text.color": INK,
    "text.parse_math": False,  # A dollar sign in a label is a dollar sign.
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "legend.frameon": False,
    **{f"{axis}tick.{name}": v for axis in "xy" for name, v in {"color": MUTED, "labelcolor": INK}.items()},
    **{f"{axis}tick.major.{name}": v for axis in "xy" for name, v in {"size": 2.5, "width": 0.6}.items()},
    "svg.fonttype": "none",  # Text stays text, to be searched and edited.
    "svg.hashsalt": "studyapp",
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts. Embedding a face is slow, so use bold and italic sparingly.
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def diverging(count: int) -> list[str]:
    """From worst (orange) to best (blue), with grey in the middle. `count` is odd."""
    half = count // 2
    depths = [(step + 1) / half for step in range(half)]
    return [*(tint("#D55E00", depth) for depth in depths[::-1]), "#d0d5dd", *(tint("#0072B2", d) for d in depths)]


def sequential(count: int) -> list[str]:
    """From light to dark."""
    return [to_hex(colormaps["Blues"](0.15 + 0.75 * step / max(1, count - 1))) for step in range(count)]


def tint(shade: str, depth: float) -> str:
    red, green, blue = (1 - depth * (1 - channel) for channel in to_rgb(shade))
    return to_hex((red, green, blue))


def ink_on(shade: str) -> str:
    """A colour for text on that background."""
    red, green, blue = to_rgb(shade)
    return "white" if 0.299 * red + 0.587 * green + 0.114 * blue < 0.52 else INK


def label(text: object, width: int = 28, lines: int = 1) -> str:
    """Cut a user's text to fit a figure. The tables have all of it."""
    printable = (
        " ".join("".join(char if char.isprintable() else " " for char in readable(str(text))).split()) or "(blank)"
    )
    wrapped = textwrap.wrap(printable, width) if lines > 1 else [printable]
    kept = [*wrapped[: lines - 1], " ".join(wrapped[lines - 1 :])]
    return "\n".join(line if len(line) <= width else f"{line[: width - 1]}…" for line in kept if line)


def better(is_lower: bool) -> str:
    """The end of an axis's title."""
    return " (lower is better)" * is_lower


def percent_axis(axes: Axes, which: str = "y", title: str = "") -> None:
    """From 0 to 100%, for proportions."""
    axis = axes.yaxis if which == "y" else axes.xaxis
    axis.set_ticks([0, 0.25, 0.5, 0.75, 1])
    axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axis.set_label_text(title)
    axis.grid(True)
    axes.set(**{f"{which}lim": (-0.03, 1.03)})


def legend(canvas: Figure, handles: Sequence[Any], labels: Sequence[str], columns: int = 4) -> None:
    """Put a legend above the axes, to be read along its rows."""
    shown = [f"\u200b{text}" if text.startswith("_") else text for text in (label(text, 40) for text in labels)]
    fitting = max(1, int(canvas.get_figwidth() * 16 // (max(map(len, shown), default=0) + 6)))
    across = min(columns, fitting)
    order = sorted(range(len(shown)), key=lambda place: place % across)  # Matplotlib fills each column in turn.
    entries = [handles[place] for place in order], [shown[place] for place in order]
    canvas.legend(*entries, loc="outside upper center", ncols=across, handlelength=1.6)


def lay_out(canvas: Figure, simulated: bool) -> None:
    """Lay a figure out once, which is too slow to do for each format. Mark a simulated one, in a strip below it."""
    engine: Any = canvas.get_layout_engine()
    if simulated:
        width, height = canvas.get_size_inches()
        canvas.set_size_inches(width, height + STRIP)
        engine.set(rect=(0, STRIP / (height + STRIP), 1, height / (height + STRIP)))
    engine.execute(canvas)
    canvas.set_layout_engine(None)
    if simulated:
        strip = STRIP / canvas.get_figheight()
        for text in canvas.texts:  # The layout leaves shared labels in the strip.
            text.set_y(y + strip if (y := text.get_position()[1]) < strip else y)
        corner = offset_copy(canvas.transFigure, canvas, x=-0.05, y=0.04)
        canvas.text(1, 0, SIMULATED, transform=corner, ha="right", va="bottom", color="#B54708", size=7.5)
