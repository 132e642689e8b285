"""Cached SQL for the statements that serve a participant. Use the ORM everywhere else.

The ORM writes its SQL anew on each call, which would be most of a page's CPU. These functions write it once for each
shape of statement. A condition is a field's value, or a tuple of values that it may have. `field__lte` gives its
highest value, and `foreign_key__field` is a condition on the related row.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.base import ModelState

M = TypeVar("M", bound=models.Model)
Model = type[models.Model]
Shape = tuple[tuple[str, int], ...]  # Each condition's name, and how many values it may have.
# Values that the database takes as they are, by the class of their field.
PLAIN_TYPES = {models.CharField: str, models.TextField: str, models.IntegerField: int, models.BooleanField: bool}


def insert(*rows: models.Model) -> None:
    """Save new rows, and give each its id."""
    database = connections[DEFAULT_DB_ALIAS]
    with database.cursor() as cursor:
        for row in rows:
            cursor.execute(*_inserting(row, 'RETURNING "id"', database))
            row.pk = cursor.fetchone()[0]
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def ensure(row: models.Model) -> None:
    """Save a new row, unless a unique column says that it is there already. It is given no id."""
    database = connections[DEFAULT_DB_ALIAS]
    with database.cursor() as cursor:
        cursor.execute(*_inserting(row, "ON CONFLICT DO NOTHING", database))


def update(model: Model, changes: Mapping[str, Any], **conditions: Any) -> int:
    """Change the rows that meet the conditions, and return how many did."""
    database = connections[DEFAULT_DB_ALIAS]
    shape, parameters = _conditions(model, conditions, database)
    values = _prepared(model, changes.items(), database)
    with database.cursor() as cursor:
        cursor.execute(_update_sql(model, tuple(changes), shape), values + parameters)
        return int(cursor.rowcount)


def first(model: type[M], /, order_by: str = "", lock: bool = False, **conditions: Any) -> M | None:
    """Read one row. The fields that its model lists in `DEFERRED_FIELDS` are read only when they are used.

    With `lock`, others who lock or change the row wait until the transaction ends. Those who refer to it do not.
    """
    return next(iter(_select(model, order_by, lock, 1, conditions)), None)


def every(model: type[M], /, order_by: str = "pk", most: int = 1_000_000, **conditions: Any) -> list[M]:
    """Read the rows that meet the conditions, as `first` reads one."""
    return _select(model, order_by, False, most, conditions)


def _select(model: type[M], order_by: str, lock: bool, most: int, conditions: Mapping[str, Any]) -> list[M]:
    database = connections[DEFAULT_DB_ALIAS]
    shape, parameters = _conditions(model, conditions, database)
    sql, names = _select_sql(model, shape, order_by, most, lock and database.features.has_select_for_no_key_update)
    with database.cursor() as cursor:
        cursor.execute(sql, parameters)
        return [_row(model, names, found, database) for found in cursor.fetchall()]


def _row(model: type[M], names: list[str], found: Iterable[Any], database: BaseDatabaseWrapper) -> M:
    row = model.__new__(model)  # Filled as unpickling would fill it, at a tenth of the cost of `Model.from_db`.
    (values := vars(row)).update(zip(names, found, strict=True), _state=ModelState())
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    for name, column, convert in _converters(model):
        if values.get(name) is not None:
            values[name] = convert(values[name], column, database)
    return row


def get(model: type[M], lock: bool = False, **conditions: Any) -> M:
    if (found := first(model, lock=lock, **conditions)) is None:
        raise model.DoesNotExist  # type: ignore[attr-defined]
    return found


def count(model: Model, **conditions: Any) -> int:
    database = connections[DEFAULT_DB_ALIAS]
    shape, parameters = _conditions(model, conditions, database)
    with database.cursor() as cursor:
        cursor.execute(f'SELECT COUNT(*) FROM "{model._meta.db_table}" WHERE {_where(model, shape)}', parameters)
        return int(cursor.fetchone()[0])


def read(model: Model, names: tuple[str, ...], /, **conditions: Any) -> list[tuple[Any, ...]]:
    """Read a few fields of each row, as the database gives them. So they must be texts or whole numbers."""
    database = connections[DEFAULT_DB_ALIAS]
    shape, parameters = _conditions(model, conditions, database)
    columns = _columns(_field(model, name) for name in names)
    with database.cursor() as cursor:
        cursor.execute(f'SELECT {columns} FROM "{model._meta.db_table}" WHERE {_where(model, shape)}', parameters)
        return list(cursor.fetchall())


def add(model: Model, amounts: Mapping[str, int], /, **conditions: Any) -> None:
    """Add to counters."""
    database = connections[DEFAULT_DB_ALIAS]
    shape, parameters = _conditions(model, conditions, database)
    changes = ", ".join(f'"{name}" = "{name}" + %s' for name in amounts)
    with database.cursor() as cursor:
        sql = f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {_where(model, shape)}'
        cursor.execute(sql, [*amounts.values(), *parameters])


def _inserting(row: models.Model, ending: str, database: BaseDatabaseWrapper) -> tuple[str, list[Any]]:
    """The SQL and its parameters. Any row that this one refers to must have been saved before it was assigned."""
    (sql, names), values = _insert_sql(type(row), ending), vars(row)
    return sql, _prepared(type(row), [(name, values[name]) for name in names], database)


def _conditions(model: Model, conditions: Mapping[str, Any], database: BaseDatabaseWrapper) -> tuple[Shape, list[Any]]:
    shape, pairs = [], []
    for name, value in conditions.items():
        if value == ():
            raise ValueError("A condition needs at least one value.")
        # True is written as the bare column, which is the only way that SQLite uses an index of the true rows.
        values = () if value is True else value if isinstance(value, tuple) else (value,)
        shape.append((name, len(values)))
        pairs += [(name, one) for one in values]
    return tuple(shape), _prepared(model, pairs, database)


def _prepared(model: Model, pairs: Iterable[tuple[str, Any]], database: BaseDatabaseWrapper) -> list[Any]:
    """Convert these fields' values for the database."""
    return [
        value if isinstance(value, _plain_types(model, name)) else _field(model, name).get_db_prep_save(value, database)
        for name, value in pairs
    ]


@cache
def _plain_types(model: Model, name: str) -> tuple[type, ...]:
    field = getattr(_field(model, name), "target_field", _field(model, name))
    return (type(None), *(plain for kind, plain in PLAIN_TYPES.items() if isinstance(field, kind)))


@cache
def _field(model: Model, name: str) -> Any:
    name, _, related = name.removesuffix("__lte").partition("__")
    field: Any = model._meta.pk if name == "pk" else model._meta.get_field(name)
    return _field(field.related_model, related) if related else field


@cache
def _converters(model: Model) -> list[tuple[str, Any, Callable[..., Any]]]:
    database, fields = connections[DEFAULT_DB_ALIAS], model._meta.concrete_fields
    return [
        (field.attname, column, convert)
        for field, column in ((field, field.cached_col) for field in fields)
        for convert in (*database.ops.get_db_converters(column), *column.get_db_converters(database))
    ]


@cache
def _insert_sql(model: Model, ending: str) -> tuple[str, list[str]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    sql = f'INSERT INTO "{model._meta.db_table}" ({_columns(fields)}) VALUES ({_places(len(fields))}) {ending}'
    return sql, [field.attname for field in fields]


@cache
def _update_sql(model: Model, names: tuple[str, ...], shape: Shape) -> str:
    changes = ", ".join(f'"{_field(model, name).column}" = %s' for name in names)
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {_where(model, shape)}'


@cache
def _select_sql(model: Model, shape: Shape, order_by: str, most: int, lock: bool) -> tuple[str, list[str]]:
    fields = [field for field in model._meta.concrete_fields if field.name not in getattr(model, "DEFERRED_FIELDS", ())]
    order = f' ORDER BY "{_field(model, order_by).column}"' if order_by else ""
    sql = f'SELECT {_columns(fields)} FROM "{model._meta.db_table}" WHERE {_where(model, shape)}{order} LIMIT {most}'
    return f"{sql} FOR NO KEY UPDATE" if lock else sql, [field.attname for field in fields]


@cache
def _where(model: Model, shape: Shape) -> str:
    return " AND ".join(_test(model, name, size) for name, size in shape)


def _test(model: Model, name: str, size: int) -> str:
    own, _, rest = name.partition("__")
    field = _field(model, own)
    if rest == "lte":
        return f'"{field.column}" <= %s'
    if rest:
        other = field.related_model
        return f'"{field.column}" IN (SELECT "id" FROM "{other._meta.db_table}" WHERE {_test(other, rest, size)})'
    return f'"{field.column}" IN ({_places(size)})' if size else f'"{field.column}"'


def _columns(fields: Iterable[Any]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


def _places(size: int) -> str:
    return ", ".join(["%s"] * size)
