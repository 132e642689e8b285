"""The sections of `study.toml` about who is recruited, and what they are paid."""

import re
from dataclasses import dataclass, field, fields, replace
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator
from pydantic_core import PydanticCustomError

from annotation.engine.spec.countries import country_key, country_name
from studytext.values import Amount, Label, Labels, Lowered, Section, _listed
from studytext.wording import counted, listed, money

CENT = Decimal("0.01")
LISTED_IDS: dict[str, str] = {}  # Every platform's `listed_ids`.


def _web_address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise PydanticCustomError("address", "It should be a whole address, which starts with https://")
    return url.strip()


def _listed_id(text: str) -> str:
    if not any(re.fullmatch(pattern, text) for pattern in LISTED_IDS):
        raise PydanticCustomError("platform_id", "It should be {ids}", {"ids": listed(LISTED_IDS.values(), "or")})
    return text


Countries = Annotated[tuple[Annotated[Label, AfterValidator(country_key)], ...], BeforeValidator(_listed)]
Slugs = Annotated[tuple[Annotated[Label, Lowered], ...], BeforeValidator(_listed)]
Devices = Annotated[tuple[Annotated[Literal["desktop", "tablet", "mobile"], Lowered], ...], BeforeValidator(_listed)]
Address = Annotated[str, Field(max_length=2_000), AfterValidator(_web_address)]
Age = Annotated[int, Field(ge=18, le=100)]
ListedIds = Annotated[tuple[Annotated[str, AfterValidator(_listed_id), Lowered], ...], BeforeValidator(_listed)]
Bound = int | Annotated[float, Field(allow_inf_nan=False)] | date


class Range(Section):
    min: Bound | None = None
    """The lowest value that is admitted. By default there is none."""
    max: Bound | None = None
    """The highest value that is admitted. By default there is none."""

    @model_validator(mode="after")
    def has_a_bound(self) -> Self:
        if self.min is None and self.max is None:
            raise PydanticCustomError("range", "It should have a min, a max, or both")
        return self

    @property
    def words(self) -> str:
        bounds = (("at least", self.min), ("at most", self.max))
        return listed(f"{side} {bound}" for side, bound in bounds if bound is not None)


Choices = Annotated[tuple[Label, ...], Field(min_length=1), BeforeValidator(_listed)]
CHOICES = TypeAdapter[tuple[str, ...]](Choices, config={"coerce_numbers_to_str": True})


def _selection(value: Any) -> tuple[str, ...] | Range:
    """Reads a table as a range and anything else as choices, so that an error speaks of the form that was meant."""
    return Range.model_validate(value) if isinstance(value, dict | Range) else CHOICES.validate_python(value)


Selection = Annotated[Choices | Range, BeforeValidator(_selection)]


class Pay(Section):
    currency: Annotated[str, Field(pattern=r"^[A-Za-z]{3}$"), AfterValidator(str.upper)] = "USD"
    """A three-letter code."""
    base: Amount = Decimal(0)
    """Owed for finishing, such as `"0.50"`."""
    per_correct: Amount = Decimal(0)
    """A bonus for each answer that matches its [pay key](questions.md#answer-keys). Checks earn none."""
    screen_out: Amount = Decimal(0)
    """Owed to someone whose study ends at a screener or comprehension check."""
    hourly: Amount = Decimal(0)
    """[Tops up](pay.md#the-ledger) the base pay of slower people to this rate."""
    top_up_cap: Amount | None = None
    """The largest top-up for one person. By default it is `base`."""

    def format(self, amount: Decimal) -> str:
        return money(amount, self.currency)

    def span(self, least: Decimal, most: Decimal) -> str:
        """Write a range of amounts, or one amount if they are equal."""
        return " to ".join(map(self.format, dict.fromkeys((least, most))))

    @property
    def most_top_up(self) -> Decimal:
        if not self.hourly:
            return Decimal(0)
        return (self.base or self.hourly) if self.top_up_cap is None else self.top_up_cap

    def top_up(self, seconds: float) -> Decimal:
        """What brings base pay up to the hourly rate. Bonuses are left out, so that a right answer always pays."""
        earned = (self.hourly * Decimal(round(seconds)) / 3600).quantize(CENT)
        return min(self.most_top_up, max(earned - self.base, Decimal(0)))


@dataclass(frozen=True)
class Targeting:
    """Conditions that are named as the researcher's account on the platform names them."""

    filters: dict[str, tuple[str, ...] | Range] = field(default_factory=dict)
    filter_set: str | None = None
    groups: tuple[str, ...] = ()
    exclude_groups: tuple[str, ...] = ()
    allowlist: tuple[str, ...] = ()
    blocklist: tuple[str, ...] = ()

    @property
    def phrases(self) -> list[str]:
        """They count the people on a list, and never name them."""
        phrases = [
            *(filter_phrase(name, chosen) for name, chosen in self.filters.items()),
            self.filter_set and f'pass the filter set "{self.filter_set}"',
            self.groups and f"be in the group {listed(self.groups, 'or')}",
            self.exclude_groups and f"not be in the group {listed(self.exclude_groups, 'or')}",
            self.allowlist and f"be on a list of {counted(len(self.allowlist), 'person', 'people')}",
            self.blocklist and f"not be on a list of {counted(len(self.blocklist), 'person', 'people')}",
        ]
        return [phrase for phrase in phrases if isinstance(phrase, str)]


def filter_phrase(name: str, chosen: tuple[str, ...] | Range) -> str:
    return f'have "{name}" ' + (f"of {chosen.words}" if isinstance(chosen, Range) else f"as {listed(chosen, 'or')}")


@dataclass(frozen=True)
class Eligibility:
    countries: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    min_approval: int = 0
    min_submissions: int = 0
    degree: bool = False
    sectors: tuple[str, ...] = ()
    min_age: int = 0
    max_age: int = 0
    targeting: Targeting = field(default_factory=Targeting, repr=False)  # Stored listings hash the rest's repr.

    @property
    def words(self) -> str:
        """Reads on from "Participants had to"."""
        return listed(self.phrases)

    @property
    def phrases(self) -> list[str]:
        phrases = [
            self.countries and f"live in {listed([*map(country_name, self.countries)], 'or')}",
            self.languages and f"be fluent in {listed(self.languages, 'or')}",
            self.min_age and f"be at least {self.min_age} years old",
            self.max_age and f"be at most {self.max_age} years old",
            self.degree and "hold a university degree",
            self.sectors and f"work in {listed(self.sectors, 'or')}",
            self.min_approval and f"have an approval rate of at least {self.min_approval}%",
            self.min_submissions and f"have at least {self.min_submissions:,} approved submissions",
        ]
        return [phrase for phrase in phrases if isinstance(phrase, str)] + self.targeting.phrases


_GRADUATES = Eligibility(languages=("English",), min_approval=99, min_submissions=100, degree=True)
PRESETS = {
    "us-high-approval": Eligibility(countries=("US",), min_approval=99),
    "english-graduates": replace(_GRADUATES, countries=("GB", "US", "AU", "IE", "CA", "NZ")),
    "health-graduates": replace(
        _GRADUATES,
        countries=("GB", "US", "IE", "DE", "FR", "AU", "CA", "DK", "NL", "CH", "NO", "PT", "SE"),
        sectors=("healthcare",),
    ),
}


class Follows(Section):
    """Makes the study a [follow-up](waves.md), which admits only those who finished an earlier one."""

    study: Annotated[Label, Lowered]
    """The earlier study's slug."""
    after_days: Annotated[float, Field(ge=0, le=3_650)] = 0
    """How long after finishing it each person may start."""


class Recruit(Section):
    preset: Annotated[Literal["us-high-approval", "english-graduates", "health-graduates"] | None, Lowered] = None
    """A [set of conditions](recruiting.md#who-takes-part). A setting written beside it replaces the preset's."""
    countries: Countries | None = None
    """Names or ISO codes of where people live. By default, anywhere."""
    languages: Labels | None = None
    """People must be fluent in one of these."""
    min_approval: Annotated[int, Field(ge=0, le=100)] | None = None
    """The lowest approval rate, in percent."""
    min_submissions: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """The fewest approved submissions."""
    degree: bool | None = None
    """Whether people must hold a university degree."""
    sectors: Labels | None = None
    """People must work in one of these fields."""
    min_age: Age | None = None
    """The lowest age."""
    max_age: Age | None = None
    """The highest age."""
    filters: dict[Label, Selection] = {}
    """Any of [the platform's own filters](recruiting.md#who-takes-part), each with its choices or its range."""
    filter_set: Label | None = None
    """The name or id of a filter set in your workspace. Its filters are added to the rest."""
    groups: Labels = ()
    """Names or ids of participant groups that people must be in."""
    exclude_groups: Labels = ()
    """Names or ids of participant groups that people must not be in."""
    allowlist: ListedIds = ()
    """The platform's ids of the only people who may take part. Exports leave them out."""
    blocklist: ListedIds = ()
    """The platform's ids of people who may not take part. Exports leave them out."""
    content_warning: Annotated[Literal["sensitive", "explicit"] | None, Lowered] = None
    """`sensitive` or `explicit`. The platform shows it before people accept."""
    content_warning_details: Label | None = None
    """A sentence that is shown with the content warning."""
    screen_outs: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """How many [screen-outs](recruiting.md#screen-outs) a listing pays. By default, one for each place."""
    exclude_studies: Slugs = ()
    """Slugs of studies whose participants are turned away, by their id."""
    budget: Annotated[Decimal, Field(ge=0, le=1_000_000_000, decimal_places=2)] | None = None
    """The most that the study may [spend on people](pay.md#the-budget). By default there is no limit."""
    spares: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """How many [spares](recruiting.md#spares) may be sent. By default a tenth of the places, and at least 2."""
    devices: Devices = ()
    """Any of `desktop`, `tablet` and `mobile`. By default, all."""
    keywords: Labels = ("research", "study", "language")
    """The listing's keywords."""
    days: Annotated[int, Field(ge=1, le=365)] = 7
    """How many days the listing is offered for."""
    id_parameter: Annotated[Label, Field(max_length=60)] = "participant"
    """The URL parameter that holds a person's id, if it is none of [the usual ones](recruiting.md#links)."""
    completion_url: Address | None = None
    """Where a link's last page leads. `{id}` and `{code}` are filled in."""
    screen_out_url: Address | None = None
    """Where a link's last page leads someone who is screened out. `{id}` and `{code}` are filled in."""
    redirect_seconds: Annotated[int, Field(ge=0, le=600)] | None = None
    """Leave the last page without a click after so many seconds. Allow time to read the debrief."""
    follows: Follows | None = None
    """Admits only [an earlier study's finishers](waves.md), as `{ study = "wave-1", after_days = 10 }`."""

    @property
    def targeting(self) -> Targeting:
        return Targeting(**{setting.name: getattr(self, setting.name) for setting in fields(Targeting)})

    @property
    def eligibility(self) -> Eligibility:
        """The preset, with each setting that is written beside it in place of the preset's own."""
        written = {setting.name: getattr(self, setting.name) for setting in fields(Eligibility)}
        preset = PRESETS[self.preset] if self.preset else Eligibility()
        return replace(preset, **{name: value for name, value in written.items() if value is not None})

    def allowance(self, places: int) -> int:
        """How many people past its places a platform may send, and still have each of them work and be paid."""
        return max(2, -(-places // 10)) if self.spares is None else self.spares
