"""Cells that the database writes out itself. In Python, converting these took a quarter of a large export."""

from typing import Any

from django.db.models import Func, TextField


class AsTime(Func):
    """What `table.as_time` gives."""

    template = """to_char(%(expressions)s AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        template = "replace(substr(%(expressions)s || '.000', 1, 23), ' ', 'T') || 'Z'"
        return self.as_sql(compiler, connection, template=template)


class AsBit(Func):
    """1 or 0 for a boolean."""

    template = "CAST(%(expressions)s AS integer)"
    output_field = TextField()  # The one kind of field that Django passes on untouched.
