"""The two ways to say what a table's columns hold: by choosing a role for each, or with a mapping."""

from collections import Counter
from typing import Any

from django import forms

from annotation.engine.spec.studyfile import LONGEST_FILE
from annotation.importing.roles import Role

ANSWERS = (Role.ANSWER, Role.COMMENT, Role.ONE_RATER, Role.WINNER, Role.RANK, Role.PLACE, Role.BEST)
SINGLE = (Role.RATER, Role.SYSTEM, Role.QUESTION, Role.GOLD, Role.LOSER, Role.BEST, Role.WORST)


class RolesForm(forms.Form):
    models = forms.CharField(
        label="Raters that are models",
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One on each line, as the table names them. They never count in people’s results or agreement.",
    )

    def __init__(self, data: Any, choices: dict[str, Any]) -> None:
        super().__init__(data, initial={"models": "\n".join(choices["models"])})
        self.columns, offered = choices["columns"], [(role.name, role.value) for role in Role]
        for number, ((name, _), role) in enumerate(zip(self.columns, choices["roles"], strict=True)):
            self.fields[f"column{number}"] = forms.ChoiceField(label=name, choices=offered, initial=role)

    @property
    def rows(self) -> list[tuple[Any, list[str]]]:
        """Each column's field, with its first values."""
        return [(self[f"column{number}"], values) for number, (_, values) in enumerate(self.columns)]

    def clean(self) -> dict[str, Any]:
        roles = [self.cleaned_data.get(field.name, Role.UNUSED.name) for field, _ in self.rows]
        count = Counter(Role[name] for name in roles)
        for role in (role for role in SINGLE if count[role] > 1):
            self.add_error(None, f"Only one column can be “{role.value}”.")
        if not any(count[role] for role in ANSWERS):
            self.add_error(None, "No column holds an answer, a winner, a rank or the best. Choose one that does.")
        elif (count[Role.WINNER] and not count[Role.LOSER]) or count[Role.BEST]:
            if count[Role.SIDE] < 2:
                self.add_error(None, f"Say what was compared: choose “{Role.SIDE.value}” for each side’s column.")
        elif count[Role.ONE_RATER] and (count[Role.RATER] or count[Role.ANSWER] or count[Role.COMMENT]):
            self.add_error(None, f"With “{Role.ONE_RATER.value}”, no other column can name a rater or hold an answer.")
        models = self.cleaned_data.get("models", "").splitlines()
        return {"roles": roles, "models": [name.strip() for name in models if name.strip()]}


class MappingForm(forms.Form):
    mapping = forms.CharField(
        max_length=LONGEST_FILE,
        strip=False,
        widget=forms.Textarea({"rows": 22, "class": "c-editor", "spellcheck": "false"}),
        help_text="The same as the file that studyapp import takes. It can also set scales, checks and the analysis.",
    )
