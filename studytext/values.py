"""The kinds of value that a setting of `study.toml` can have."""

from dataclasses import dataclass
from decimal import Decimal
from math import isfinite
from typing import Annotated, Any, Self, cast

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationInfo
from pydantic_core import PydanticCustomError

from studytext.matching import fold


@dataclass(frozen=True)
class Naming:
    """Marks a setting whose text, entries or keys name other things, which the study builder then offers.

    `things` are among "column", "question", "block", "arm", "display" and "factor", which is anything that results
    can be broken down by. If it `is_open`, other names are allowed too.
    """

    things: tuple[str, ...]
    is_open: bool = False


QUESTION, BLOCK, ARM = Naming(("question",)), Naming(("block",)), Naming(("arm",))
ANY_QUESTION = Naming(("question",), is_open=True)  # Or a part of one, or one of an earlier wave.
ANY_COLUMN = Naming(("column",), is_open=True)
FACTOR = Naming(("column", "question", "factor"), is_open=True)


def _table_spelling(name: str, info: ValidationInfo) -> str:
    """A column's name as its table spells it. The context holds the columns whenever the tables could be read."""
    columns = (info.context or {}).get("columns")
    if columns is None:
        return name
    if fold(name) not in columns:
        raise PydanticCustomError("column", "no such column")
    return str(columns[fold(name)])


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _lowered(value: Any) -> Any:
    return fold(value) if isinstance(value, str) else value


def _spelt_out(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _in_cents(amount: Decimal) -> Decimal:
    """Write an amount with two decimals, so that 0.5 and "0.50" make the same version."""
    return abs(amount).quantize(Decimal("0.01"))


def _with_dotted_names(value: Any) -> Any:
    """TOML reads the key `grid.row` as a table inside a table. Join such names up again."""
    if not isinstance(value, dict):
        return value
    joined = dict[str, Any]()
    for name, inner in value.items():
        rest = _with_dotted_names(inner) if inner and isinstance(inner, dict) else {"": inner}
        joined |= {f"{name}.{part}" if part else name: entry for part, entry in rest.items()}
    return joined


def _with_floats(value: Any) -> Any:
    """TOML's decimals are read as Decimal, for money, and JSON needs floats. `inf` and `nan` stay, to be refused."""
    if isinstance(value, dict):
        return {name: _with_floats(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_floats, value))
    return float(value) if isinstance(value, Decimal) and isfinite(value) else value


Text = Annotated[str, BeforeValidator(_spelt_out), Field(pattern=r"^[^\x00]*$")]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Label = Annotated[str, BeforeValidator(_spelt_out), Field(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]
Name = Annotated[str, Field(pattern=r"^[^_\s\x00-\x1f][^\x00-\x1f]*$", max_length=60)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]
Column = Annotated[str, AfterValidator(_table_spelling), Naming(("column",))]
Columns = Annotated[tuple[Column, ...], BeforeValidator(_listed)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_spelt_out)]
Amount = Annotated[Decimal, Field(ge=0, le=10_000, decimal_places=2), AfterValidator(_in_cents)]
Minutes = Annotated[float, Field(ge=0.01, le=20_160), BeforeValidator(_spelt_out)]
Labels = Annotated[tuple[Label, ...], BeforeValidator(_listed)]
Parameters = Annotated[dict[Label, JsonValue], BeforeValidator(_with_floats)]
Condition = Annotated[
    dict[Label, Annotated[Labels, Field(min_length=1)]], BeforeValidator(_with_dotted_names), ANY_QUESTION
]
Lowered = BeforeValidator(_lowered)


class Section(BaseModel):
    """A table of settings. The docstring under each field describes it, in the manual and in an editor."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True)

    def changed(self, **changes: Any) -> Self:
        """Copy it without what it has cached, which `model_copy` would keep."""
        settings = {name: getattr(self, name) for name in type(self).model_fields}
        kind: Any = type(self)
        return cast(Self, kind.model_construct(self.model_fields_set, **settings | changes))


class TableFile(Section):
    """A section that names a table, and may say how its file was saved.

    That is checked here and then forgotten, since only the table's content belongs to a design: naming an encoding
    must make no new version. The compiler takes it from the study file itself.
    """

    encoding: Annotated[Label | None, AfterValidator(lambda _: None), Field(exclude=True)] = None
    """The file's [encoding](items.md#encodings-and-headers), such as `"windows-1250"`.

    By default UTF-8, or else Windows-1252.
    """
    header: Annotated[Labels, AfterValidator(lambda _: ()), Field(exclude=True)] = ()
    """The columns' names, for a table with [no header](items.md#encodings-and-headers)."""
