"""The pages of docs/reference/, each made from the code that it describes."""

from tools.markdown import DOCS
from tools.reference import api, columns, commands, environment, limits, python, settings

PAGES = {
    DOCS / "reference" / "settings.md": settings.study_page,
    DOCS / "reference" / "kinds.md": settings.kinds_page,
    DOCS / "reference" / "mapping.md": settings.mapping_page,
    DOCS / "reference" / "commands.md": commands.page,
    DOCS / "reference" / "columns.md": columns.page,
    DOCS / "reference" / "api.md": api.page,
    DOCS / "reference" / "python.md": python.page,
    DOCS / "reference" / "environment.md": environment.page,
    DOCS / "reference" / "limits.md": limits.page,
}
