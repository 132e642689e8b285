"""The bodies that Prolific's API takes. A field that is not listed here is refused, so that a misspelling shows."""

import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from studyapp.marketplace.exchange import Breach
from studyapp.marketplace.prolific.market import SCREEN_OUT, least_time_allowed

Text = Annotated[str, Field(min_length=1)]
Positive = Annotated[int, Field(gt=0)]
WORKSPACE, PROJECT = "a" * 24, "b" * 24
TAGS = {"b", "i", "em", "strong", "s", "u", "h1", "h2", "ol", "ul", "li", "p"}
DEGREES = ["No formal qualifications", "Secondary education (e.g. GED/GCSE)", "High school diploma/A-levels"]
DEGREES += ["Technical/community college", "Undergraduate degree (BA/BSc/other)"]
DEGREES += ["Graduate degree (MA/MSc/MPhil/other)", "Doctorate degree (PhD/other)"]
RANGES: dict[str, tuple[Any, Any]] = {"age": (18, 100), "approval_rate": (0, 100), "approval_numbers": (0, 100_000)}
RANGES["joined_between"] = ("2014-01-01", "2040-01-01")
LOWEST_HOURLY_CENTS = 800
COUNTRIES = ["Australia", "Denmark", "France", "Germany", "Ireland", "Netherlands", "New Zealand", "Norway"]
COUNTRIES += ["Portugal", "Sweden", "Switzerland"]
SECTORS = ["Education & Training", "Finance", "Information Technology", "Legal", "Medicine"]
LANGUAGES = ["Danish", "Dutch", "French", "German", "Italian", "Portuguese", "Spanish", "Swedish"]


def _invented(labels: list[str]) -> dict[str, str]:
    """Prolific's own ids for these are not published, so an adapter has to look them up by label."""
    return {str(number): label for number, label in enumerate(labels, 900)}


CHOICES = {
    "current-country-of-residence": {"0": "United Kingdom", "1": "United States", "45": "Canada"}
    | _invented(COUNTRIES),
    "employment-sector": _invented(SECTORS),
    "fluent-languages": {"19": "English"} | _invented(LANGUAGES),
    "handedness": _invented(["Right-handed", "Left-handed", "Ambidextrous"]),
    "highest-education-level-completed": {str(number): label for number, label in enumerate(DEGREES)},
}
ID_LISTS = ["previous_studies_blocklist", "custom_allowlist", "custom_blocklist"]
ID_LISTS += ["participant_group_allowlist", "participant_group_blocklist"]
GROUPS = ("and", "or")
ACTION_FIELDS: dict[str, set[str]] = {
    "MANUALLY_REVIEW": set(),
    "REQUEST_RETURN": {"return_reason"},
    SCREEN_OUT: {"fixed_screen_out_reward", "slots"},
}
CodeType = Literal[
    "COMPLETED", "FAILED_ATTENTION_CHECK", "FOLLOW_UP_STUDY", "GIVE_BONUS", "INCOMPATIBLE_DEVICE", "NO_CONSENT",
    "OTHER", "FIXED_SCREENOUT", "SCREENED_IN", "SCREENED_OUT",
]  # fmt: skip
Category = Literal[
    "TOO_QUICKLY", "TOO_SLOWLY", "FAILED_INSTRUCTIONS", "INCOMP_LONGITUDINAL", "FAILED_CHECK", "LOW_EFFORT",
    "MALINGERING", "NO_CODE", "BAD_CODE", "NO_DATA", "UNSUPP_DEVICE", "OTHER",
]  # fmt: skip


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


Parsed = TypeVar("Parsed", bound=Body)


def parse(kind: type[Parsed], body: dict[str, Any]) -> Parsed:
    try:
        return kind.model_validate(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "non_field_errors"
        raise Breach(f"{place}: {first['msg'].removeprefix('Value error, ')}", place) from None


class Filter(Body):
    filter_id: str
    selected_values: list[str] = []
    selected_range: dict[Literal["lower", "upper"], int | str] = {}
    selected_filters: list["Filter"] = []

    @model_validator(mode="after")
    def fits_its_kind(self) -> Self:
        name = self.filter_id
        require(name in (*RANGES, *CHOICES, *ID_LISTS, *GROUPS), f"there is no filter {name}")
        field = "selected_range" if name in RANGES else "selected_filters" if name in GROUPS else "selected_values"
        require(self.model_fields_set == {"filter_id", field} and getattr(self, field), f"{name} takes only {field}")
        if name in CHOICES:
            require(set(self.selected_values) <= set(CHOICES[name]), f"{name} takes the ids of its choices")
        for bound in self.selected_range.values():
            least, most = RANGES[name]
            fits = type(bound) is type(least) and sorted([least, bound, most])[1] == bound
            require(fits, f"{bound} is outside the range of {name}")
        return self


class Action(Body):
    action: str
    return_reason: Text = ""
    fixed_screen_out_reward: Annotated[int, Field(ge=10)] = 0
    slots: Positive = 0

    @model_validator(mode="after")
    def has_its_fields(self) -> Self:
        require(self.action in ACTION_FIELDS, f"there is no action {self.action}")
        wanted = ACTION_FIELDS[self.action]
        require(self.model_fields_set - {"action"} == wanted, f"{self.action} takes {sorted(wanted)}")
        return self


class Code(Body):
    code: Text
    code_type: CodeType
    actions: list[Action]
    actor: Literal["participant", "researcher"] = "participant"


class Draft(Body):
    name: Text
    description: Text
    external_study_url: Annotated[str, Field(pattern="^https?://")]
    prolific_id_option: Literal["url_parameters", "question", "not_required"]
    total_available_places: Positive
    estimated_completion_time: Annotated[float, Field(gt=0)]
    reward: Positive
    completion_codes: Annotated[list[Code], Field(min_length=1)]
    internal_name: str = ""
    project: str = PROJECT
    maximum_allowed_time: Positive | None = None
    filters: list[Filter] = []
    filter_set_id: Text | None = None
    content_warnings: Annotated[list[Literal["sensitive", "explicit"]], Field(max_length=1)] = []
    content_warning_details: str = ""
    peripheral_requirements: list[Literal["audio", "camera", "download", "microphone"]] = []
    device_compatibility: list[Literal["desktop", "tablet", "mobile"]] = []

    @model_validator(mode="after")
    def is_consistent(self) -> Self:
        least = least_time_allowed(self.estimated_completion_time)
        require((self.maximum_allowed_time or least) >= least, f"maximum_allowed_time must be at least {least:.1f}")
        require(set(re.findall(r"</?(\w+)", self.description)) <= TAGS, "description has a tag that is not allowed")
        require(len({each.code for each in self.completion_codes}) == len(self.completion_codes), "codes must differ")
        rewards = (action.fixed_screen_out_reward for code in self.completion_codes for action in code.actions)
        require(all(reward < self.reward for reward in rewards), "a screen-out must pay less than the reward")
        require(not (self.filters and self.filter_set_id), "filters and filter_set_id exclude each other")
        names = [each.filter_id for each in self.filters if each.filter_id not in GROUPS]
        require(len(set(names)) == len(names), "a filter can be given only once")
        named = "{{%PROLIFIC_PID%}}" in self.external_study_url
        require(named or self.prolific_id_option != "url_parameters", "external_study_url lacks {{%PROLIFIC_PID%}}")
        return self


class StudyTransition(Body):
    action: Literal["PUBLISH", "CANCEL_PUBLISH", "PAUSE", "START", "STOP"]


class SubmissionTransition(Body):
    action: Literal["APPROVE", "REJECT"]
    message: str = ""
    rejection_category: Category | None = None

    @model_validator(mode="after")
    def gives_grounds(self) -> Self:
        grounded = len(self.message) >= 100 and self.rejection_category
        require(grounded or self.action != "REJECT", "a rejection needs a category and a message of 100 characters")
        return self


class ReturnRequest(Body):
    request_return_reasons: Annotated[list[Text], Field(min_length=1)]


class Bonuses(Body):
    study_id: Text
    csv_bonuses: Annotated[str, Field(pattern=r"^\w+,\d+(\.\d{1,2})?(\r?\n\w+,\d+(\.\d{1,2})?)*(\r?\n)?$")]


class Estimate(Body):
    reward: Positive
    total_available_places: Positive


class Audience(Body):
    filters: list[Filter]
    workspace_id: Text = ""


class Group(Body):
    name: Text
    workspace_id: Text


class Members(Body):
    participant_ids: Annotated[list[Text], Field(min_length=1)]


class Export(Body):
    filters: Annotated[list[Filter], Field(max_length=15)]
