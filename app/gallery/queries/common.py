"""Pieces that the queries of several tables share."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from typing import Any, TypeVar

from sqlalchemy import ARRAY, ColumnElement, Connection, Select, Table, any_, func, literal, select

from app.gallery.records import Page

T = TypeVar("T")


def columns_of(record: type[Any], table: Table, **others: Any) -> list[ColumnElement[Any]]:
    """A column for each field of a record, in order: from `others` by name, else from `table`."""
    return [others[f.name] if f.name in others else table.c[f.name] for f in fields(record)]


def among(
    connection: Connection, column: ColumnElement[Any], values: Sequence[int | str]
) -> ColumnElement[bool]:
    """`column IN values`, with the list as one parameter, so that it may be of any length."""
    if connection.dialect.name == "sqlite":
        return column.in_(select(func.json_each(json.dumps(values)).table_valued("value")))
    return column == any_(literal(list(values), ARRAY(column.type)))


def page_of(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    record: Callable[..., T],
    number: ColumnElement[int],
    *,
    limit: int,
    cursor: int | None,
    newest_first: bool = False,
) -> Page[T]:
    """Returns one page in the order of `number`. Late pages cost no more than the first."""
    if cursor is not None:
        query = query.where(number < cursor if newest_first else number > cursor)
    query = query.add_columns(number.label("cursor")).limit(limit + 1)
    rows = connection.execute(query.order_by(number.desc() if newest_first else number)).all()
    items = [record(*row[:-1]) for row in rows[:limit]]
    return Page(items, rows[limit - 1][-1] if len(rows) > limit else None)


def all_items(read_page: Callable[..., Page[T]]) -> Iterator[T]:
    """Yields the items of every page that `read_page(limit=..., cursor=...)` returns."""
    page = read_page(limit=500)
    yield from page.items
    while page.next_cursor is not None:
        page = read_page(limit=500, cursor=page.next_cursor)
        yield from page.items
