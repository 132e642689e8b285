"""The few statements that every answer runs. The ORM writes its SQL anew on each call, which is most of a page's CPU;
these write it once for each shape. A condition is a column's value, a tuple of values that it may have, or with
`__lte`, its highest value.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper

M = TypeVar("M", bound=models.Model)
Shape = tuple[tuple[str, int], ...]  # Each condition's field, and how many values it may have.


def insert(*rows: models.Model) -> None:
    """Save new rows, and give each its id."""
    database = connections[DEFAULT_DB_ALIAS]
    with database.cursor() as cursor:
        for row in rows:
            sql, fields = _insert_sql(type(row))
            cursor.execute(f'{sql} RETURNING "id"', _values(row, fields, database))
            row.pk = cursor.fetchone()[0]
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def ensure(row: models.Model) -> None:
    """Save a new row, unless a unique column says that it is there already. It is given no id."""
    database, (sql, fields) = connections[DEFAULT_DB_ALIAS], _insert_sql(type(row))
    with database.cursor() as cursor:
        cursor.execute(f"{sql} ON CONFLICT DO NOTHING", _values(row, fields, database))


def update(model: type[models.Model], changes: Mapping[str, Any], **conditions: Any) -> int:
    """Returns how many rows met the conditions."""
    database = connections[DEFAULT_DB_ALIAS]
    values = [_field(model, name).get_db_prep_save(value, database) for name, value in changes.items()]
    with database.cursor() as cursor:
        sql = _update_sql(model, tuple(changes), _shape(conditions))
        cursor.execute(sql, [*values, *_parameters(model, conditions, database)])
        return int(cursor.rowcount)


def first(model: type[M], order_by: str = "", lock: bool = False, **conditions: Any) -> M | None:
    """With `lock`, others who lock or change the row wait until the transaction ends. Those who refer to it do not."""
    database = connections[DEFAULT_DB_ALIAS]
    sql = _select_sql(model, _shape(conditions), order_by)
    with database.cursor() as cursor:
        locks = lock and database.features.has_select_for_no_key_update
        cursor.execute(f"{sql} FOR NO KEY UPDATE" if locks else sql, _parameters(model, conditions, database))
        if (found := cursor.fetchone()) is None:
            return None
    values = list(found)
    for index, column, convert in _converters(model):
        values[index] = convert(values[index], column, database)
    return model.from_db(DEFAULT_DB_ALIAS, [field.attname for field in _fields(model)], values)


def get(model: type[M], lock: bool = False, **conditions: Any) -> M:
    if (found := first(model, lock=lock, **conditions)) is None:
        raise model.DoesNotExist  # type: ignore[attr-defined]
    return found


def count(model: type[models.Model], **conditions: Any) -> int:
    database = connections[DEFAULT_DB_ALIAS]
    sql = f'SELECT COUNT(*) FROM "{model._meta.db_table}" WHERE {_where(model, _shape(conditions))}'
    with database.cursor() as cursor:
        cursor.execute(sql, _parameters(model, conditions, database))
        return int(cursor.fetchone()[0])


def _values(row: models.Model, fields: list[Any], database: BaseDatabaseWrapper) -> list[Any]:
    row._prepare_related_fields_for_save("insert")  # type: ignore[attr-defined]
    return [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]


def _shape(conditions: Mapping[str, Any]) -> Shape:
    if () in conditions.values():
        raise ValueError("A condition needs at least one value.")
    return tuple((name, len(_each(value))) for name, value in conditions.items())


def _each(value: Any) -> tuple[Any, ...]:
    """True is written as the bare column, which is the only way that SQLite uses an index of the true rows."""
    return () if value is True else value if isinstance(value, tuple) else (value,)


def _parameters(model: type[models.Model], conditions: Mapping[str, Any], database: BaseDatabaseWrapper) -> list[Any]:
    pairs = ((_field(model, name), value) for name, values in conditions.items() for value in _each(values))
    return [field.get_db_prep_value(value, database) for field, value in pairs]


@cache
def _fields(model: type[models.Model]) -> tuple[Any, ...]:
    return tuple(field for field in model._meta.fields if field.concrete)


@cache
def _field(model: type[models.Model], name: str) -> Any:
    return model._meta.pk if name == "pk" else model._meta.get_field(name.removesuffix("__lte"))


@cache
def _converters(model: type[models.Model]) -> list[tuple[int, Any, Callable[..., Any]]]:
    database, columns = connections[DEFAULT_DB_ALIAS], [field.cached_col for field in _fields(model)]
    return [
        (index, column, convert)
        for index, column in enumerate(columns)
        for convert in (*database.ops.get_db_converters(column), *column.get_db_converters(database))
    ]


@cache
def _insert_sql(model: type[models.Model]) -> tuple[str, list[Any]]:
    fields = [field for field in _fields(model) if field is not model._meta.auto_field]
    return f'INSERT INTO "{model._meta.db_table}" ({_columns(fields)}) VALUES ({_places(len(fields))})', fields


@cache
def _update_sql(model: type[models.Model], names: tuple[str, ...], shape: Shape) -> str:
    changes = ", ".join(f'"{_field(model, name).column}" = %s' for name in names)
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {_where(model, shape)}'


@cache
def _select_sql(model: type[models.Model], shape: Shape, order_by: str) -> str:
    order = f' ORDER BY "{_field(model, order_by).column}"' if order_by else ""
    return (
        f'SELECT {_columns(_fields(model))} FROM "{model._meta.db_table}" WHERE {_where(model, shape)}{order} LIMIT 1'
    )


@cache
def _where(model: type[models.Model], shape: Shape) -> str:
    return " AND ".join(f'"{_field(model, name).column}"{_test(name, size)}' for name, size in shape)


def _test(name: str, size: int) -> str:
    if name.endswith("__lte"):
        return " <= %s"
    return f" IN ({_places(size)})" if size else ""


def _columns(fields: Iterable[Any]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


def _places(size: int) -> str:
    return ", ".join(["%s"] * size)
