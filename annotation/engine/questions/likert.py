"""The `likert` kind of question."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from analysis.data.scales import Scale, Value, marked_number, number_options, points_of
from annotation.engine.problems import quoted, suggest
from annotation.engine.questions.base import Asked, Each, Fault, Mind
from annotation.engine.questions.closed import WithOptions
from studytext.matching import is_among
from studytext.values import Label, Name, Texts


class Likert(WithOptions):
    """A scale, or a grid of scales. Stores the option and its number."""

    template = "participation/fields/likert.html"
    level = "ordinal"
    can_be_imported = True
    unseen = WithOptions.unseen | {"values", "off_scale"}

    values: tuple[Value, ...] = ()
    """The number of each option. By default [the labels' own numbers](questions.md#scales), or else 1, 2 and so on."""
    off_scale: Texts | None = None
    """The options that are no rating. They are counted, have no number, and are in no mean. By default
    [those such as "Not applicable"](questions.md#scales)."""
    rows: dict[Name, Label] = {}
    """`{ name = "Label" }` makes it a grid, stored as `NAME.ROW`."""
    each: Each = None

    @cached_property
    def option_values(self) -> Scale:
        return number_options(self.options, self.values, self.off_scale)

    @property
    def grid(self) -> Mapping[str, str]:
        return self.rows

    def check(self) -> Iterator[Fault]:
        yield from super().check()
        if len(self.options) > 1:
            yield from self._check_scale()

    def _check_scale(self) -> Iterator[Fault]:
        for option in self.off_scale or ():
            if not is_among(option, self.options):
                yield Fault("off_scale", f'"{option}" is not the name of any option', suggest(option, self.options))
        points = points_of(self.options, self.values, self.off_scale)
        if len(points) < 2:
            yield Fault("off_scale", "leaves fewer than two options on the scale", "Take some out of it.")
        elif len(self.values) not in (0, len(points), len(self.options)):
            what = f"needs one entry for each of the {len(points)} options on the scale"
            yield Fault("values", what, "Add or remove some.")
        elif self.off_scale is None and (unrated := quoted(option for option in self.options if option not in points)):
            remedy = f"To confirm that, add off_scale = [{unrated}]. To give it a number, add off_scale = []."
            yield Fault("options", f"{unrated} is taken to be no rating, and is in no mean", remedy, is_warning=True)
        elif not self.values and any(marked_number(p) not in (None, n) for p, n in self.option_values.items()):
            what = "the numbers in these labels do not make a scale, so the options count as 1, 2 and so on"
            yield Fault("options", what, "Give each option's number in values.", is_warning=True)

    def opinion(self, asked: Asked, mind: Mind) -> str:
        points = tuple(self.option_values) or self.options
        return points[min(len(points) - 1, int(mind.share() * len(points)))]
