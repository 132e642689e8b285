"""The forms that write a study file for someone who would rather not."""

import hashlib
from collections.abc import Iterable
from typing import Any

from django import forms

from annotation.authoring.examples import Choices, ExampleStudy
from annotation.authoring.rewriting import BASICS
from annotation.engine.problems import quoted
from annotation.engine.tables import USUAL, Saved, Table
from annotation.engine.tables.table import refusal
from studytext.matching import fold

MOST_LABELS = 30
UNSCORED = " "  # No option can be this, since each is stripped.


def _amount(label: str, help_text: str) -> forms.DecimalField:
    limits: dict[str, Any] = {"min_value": 0, "max_value": 10_000, "decimal_places": 2}
    return forms.DecimalField(label=label, help_text=help_text, required=False, **limits)


class SavedForm(forms.Form):
    """How the researcher's table was saved."""

    encoding = forms.CharField(
        required=False,
        max_length=40,
        help_text="If its letters look wrong. For example windows-1250, mac-roman, shift-jis or gb18030.",
    )
    header = forms.CharField(
        required=False, help_text="If it has none: the names of its columns, with commas between them."
    )

    def __init__(self, data: Any = None, saved: Saved = USUAL) -> None:
        super().__init__(data, initial={"encoding": saved.encoding, "header": ", ".join(saved.header)})

    @property
    def saved(self) -> Saved:
        """What was entered. Raises DesignError if the form is not valid."""
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise refusal(name.capitalize(), "this cannot be used", str(errors[0]))
        names = self.cleaned_data["header"]
        return Saved(self.cleaned_data["encoding"], tuple(name.strip() for name in names.split(",")) if names else ())


class BasicsForm(forms.Form):
    title = forms.CharField(max_length=200, help_text="Participants see it.")
    label = forms.CharField(label="Question", widget=forms.Textarea({"rows": 2}))
    people = forms.IntegerField(label="People for each item", min_value=1, max_value=1_000_000, initial=1)
    items_per_person = forms.IntegerField(
        label="Items for each person", required=False, min_value=1, help_text="Empty for all of a cell's items."
    )
    minutes = forms.FloatField(label="Minutes for each person", min_value=0.01, max_value=20_160)
    base = _amount("Pay for each person", "Empty for an unpaid study.")
    per_correct = _amount("Bonus for each right answer", "It needs an answer key.")
    currency = forms.RegexField(
        r"^[A-Za-z]{3}$", initial="USD", error_messages={"invalid": "Use a three-letter code, such as USD."}
    )

    @property
    def basics(self) -> dict[str, Any]:
        values = {name: self.cleaned_data[name] for name in BASICS}
        return values | {"label": values["label"].replace("\r\n", "\n"), "currency": values["currency"].upper()}


class ColumnsForm(BasicsForm):
    """Adds what each column of the researcher's table is for, and what each of its labels means."""

    def __init__(self, data: Any, initial: dict[str, Any], example: ExampleStudy, table: Table) -> None:
        self.example, self.table, guess = example, table, example.guess(table)
        guessed = {f"column-{ours}": theirs for ours, theirs in guess.columns.items()}
        super().__init__(data, initial=guessed | {"show": guess.show, "options": "\n".join(guess.options)} | initial)
        self.roles = example.roles
        if example.is_plain:
            self._add_plain_fields()
        for role in self.roles:
            self.fields[f"column-{role}"] = self._role_field(role)
        key = self[f"column-{example.key_column}"].value() if example.keyed else ""
        self.labels = example.unknown_labels(table, key, self.options) if key in table.columns and self.options else []
        for label in self.labels if len(self.labels) <= MOST_LABELS else ():
            self.fields[_meaning(label)] = self._meaning_field(label)

    @property
    def options(self) -> list[str]:
        if not self.example.is_plain:
            return list(self.example.keyed.answers) if self.example.keyed else []
        lines = (line.strip() for line in str(self["options"].value() or "").replace("\0", "").splitlines())
        return list({fold(line): line for line in lines if line}.values())

    @property
    def column_fields(self) -> list[forms.BoundField]:
        return [self[f"column-{role}"] for role in self.roles]

    @property
    def meaning_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in map(_meaning, self.labels) if name in self.fields]

    @property
    def basics(self) -> dict[str, Any]:
        """The basic settings, less the bonus if there is no answer key to earn it by."""
        keyless = self.example.keyed and not self.cleaned_data[f"column-{self.example.key_column}"]
        return super().basics | ({"per_correct": None} if keyless else {})

    @property
    def choices(self) -> Choices:
        data = self.cleaned_data
        columns = {role: data[f"column-{role}"] for role in self.roles}
        if self.example.adapter:  # Blank then means that the source finds the column.
            columns = {role: column for role, column in columns.items() if column}
        labels = {label: data[_meaning(label)].strip() for label in self.labels}
        if not self.example.is_plain:
            return Choices(columns, labels)
        return Choices(columns, labels, data["show"], data["captions"], self.options)

    def clean(self) -> None:
        key, used = f"column-{self.example.key_column}", set(self.cleaned_data.get("show", ()))
        if len(self.labels) > MOST_LABELS:
            self.add_error(key, f"It holds {quoted(self.labels, 3)}, which are not answers. Choose another column.")
        if self.example.is_plain and len(self.options) < 2 and "options" not in self.errors:
            self.add_error("options", "Give at least two different answers, one on each line.")
        for name in (f"column-{role}" for role in self.roles if role != self.example.id_column):
            if (column := self.cleaned_data.get(name)) and column in used:
                self.add_error(name, f'"{column}" is already shown or used above. Choose another column.')
            used.add(column)

    def _add_plain_fields(self) -> None:
        self.fields["show"] = forms.MultipleChoiceField(
            label="Columns that people see",
            choices=_pairs(self.table.columns),
            widget=forms.CheckboxSelectMultiple,
            help_text="No other column reaches their browser.",
            error_messages={"required": "Choose at least one column."},
        )
        self.fields["captions"] = forms.BooleanField(label="Show each column's name above its text", required=False)
        self.fields["options"] = forms.CharField(
            label="Answers to choose from", widget=forms.Textarea({"rows": 3}), help_text="One on each line."
        )

    def _role_field(self, role: str) -> forms.ChoiceField:
        example, needed = self.example, role in self.example.needed
        if example.adapter:
            choices = [("", "Find it by its name"), *_pairs(self.table.columns)]
            return forms.ChoiceField(label=role.capitalize(), choices=choices, required=False)
        sample = f"In the example: {quoted([example.table.rows[0][role]])}"
        label, help_text, none = {
            example.key_column: ("Answer key", "The column with each row's right answer.", "None: nothing is scored"),
            example.id_column: ("Id", "A column that is different in every row.", "None: number the rows"),
        }.get(role, (f'Your column for "{role}"', sample, "None"))
        choices = [("", "Choose a column" if needed else none), *_pairs(self.table.columns)]
        errors = {"required": "This design needs it. Choose a column, or another example."}
        return forms.ChoiceField(
            label=label, help_text=help_text, choices=choices, required=needed, error_messages=errors
        )

    def _meaning_field(self, label: str) -> forms.ChoiceField:
        choices = [("", "Choose"), *_pairs(self.options), (UNSCORED, "Nothing: do not score it")]
        errors = dict.fromkeys(["required", "invalid_choice"], "Say which answer this label stands for.")
        return forms.ChoiceField(label=f"The label {quoted([label])} means", choices=choices, error_messages=errors)


def _pairs(values: Iterable[str]) -> list[tuple[str, str]]:
    return [(value, value) for value in values]


def _meaning(label: str) -> str:
    """Name a field after its label, so that choosing another column cannot hand one label's meaning to another."""
    return f"means-{hashlib.sha256(label.encode()).hexdigest()[:12]}"
