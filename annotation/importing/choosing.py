"""What the column chooser needs of a table. It uses no Django, so that a helper process can do it."""

from collections.abc import Sequence
from typing import Any

from annotation.engine.tables import Saved, read_table
from annotation.engine.tables.table import refusal
from annotation.importing.columns import columns_of
from annotation.importing.drafting import as_toml, built_in, draft, raters_in
from annotation.importing.roles import Role, guess_roles, likely_models

MOST_COLUMNS, VALUES_SHOWN, LONGEST_SHOWN = 500, 4, 60


def survey(name: str, content: bytes, saved: Saved) -> tuple[dict[str, Any], str]:
    """Describe each column and guess its role. Also give the mapping that those guesses make."""
    columns = columns_of(table := read_table(name, content, saved))
    if len(columns) > MOST_COLUMNS:
        what = f"it has more than {MOST_COLUMNS} columns, which is the limit in the browser"
        raise refusal(name, what, "Keep only those that you need, or use the command studyapp import.")
    roles, ready_made = guess_roles(columns), built_in(columns)
    found = {
        "rows": len(table.rows),
        "columns": [[one.name, [value[:LONGEST_SHOWN] for value in one.values[:VALUES_SHOWN]]] for one in columns],
        "roles": [role.name for role in roles.values()],
        "models": likely_models(raters_in(columns, roles)),
        "by_hand": bool(ready_made),
    }
    return found, ready_made or as_toml(draft(name, columns, roles, saved))


def mapping_for(name: str, content: bytes, saved: Saved, roles: Sequence[str], models: Sequence[str]) -> str:
    """`roles` has the name of one for each column that `survey` described."""
    columns = columns_of(read_table(name, content, saved))
    chosen = {column.name: Role[role] for column, role in zip(columns, roles, strict=True)}
    return as_toml(draft(name, columns, chosen, saved, models))
