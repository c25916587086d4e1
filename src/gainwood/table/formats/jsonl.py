"""JSON Lines, or one JSON array of objects."""

import json
import re
from typing import Any

import polars as pl

from gainwood.errors import InputError
from gainwood.table.formats.grid import Grid, Request, check_size

#: A comment, or the fence of text copied from a README.
_REMARKS = ("//", "#", "```")
_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:(?://|#|```).*\n\s*)*(?:\[\s*)?\{\s*(?:"(?:[^"\\]|\\.)*"\s*:|\}\s)')


def is_json(head: bytes) -> bool:
    return bool(_START.match(head))


def read_json(text: str, request: Request) -> Grid:
    numbered = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
    lines = [(number, line) for number, line in numbered if line.strip() and not line.startswith(_REMARKS)]
    is_array = bool(lines) and lines[0][1].lstrip().startswith("[")
    if is_array:
        lines = [(1, text)]
    records = [_parsed(line, number, request.name) for number, line in lines]
    grid = Grid(request.name, pl.DataFrame(), request.reading, ["JSON" if is_array else "JSON Lines"])
    if is_array:
        records = records[0]
    else:
        grid.position = lambda row: f"line {lines[row][0]:,}"
    names: dict[str, Any] = {}
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise InputError(f'{grid.place(row)}: expected an object such as {{"age": 31}}.')
        names |= record
    check_size(request.name, len(names), len(records))
    try:
        grid.cells = pl.DataFrame({name: _column([each.get(name) for each in records]) for name in names})
    except UnicodeError:
        raise InputError(f"{request.name} holds a \\u escape that is half a character. Correct it.") from None
    return grid


def _parsed(text: str, first_line: int, name: str) -> Any:
    """Python's parser, unlike Polars', accepts the NaN and Infinity that Python writes."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "too large or too deep")
        raise InputError(
            f"{name}, line {line:,}: this is not valid JSON ({reason}). Write one object on each line."
        ) from None


def _column(values: list[Any]) -> pl.Series:
    """One type where the values share one, and otherwise text, which is then read as a file's would be."""
    types = set(map(type, values)) - {type(None)}
    fits = int not in types or all(-(2**63) <= each < 2**63 for each in values if type(each) is int)
    for dtype, allowed in ((pl.String, {str}), (pl.Boolean, {bool}), (pl.Int64, {int}), (pl.Float64, {int, float})):
        if types <= allowed and fits:
            return pl.Series(values, dtype=dtype)
    return pl.Series(list(map(_spelled, values)), dtype=pl.String)


def _spelled(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return None if value != value else json.dumps(value, ensure_ascii=False)  # NaN differs from itself
