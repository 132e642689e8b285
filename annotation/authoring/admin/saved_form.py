"""The form that says how an uploaded table was saved."""

from typing import Any

from django import forms

from annotation.engine.tables import USUAL, Saved
from annotation.engine.tables.table import refusal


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
