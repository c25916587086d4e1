"""Weka's ARFF, dense and sparse.

liac-arff parses the rows. It is given a header of its own, with every attribute as text, because it knows no
dates, truncates decimals in `integer` attributes, and takes exponential time over some lists of levels.
"""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from gainwood.errors import InputError
from gainwood.table.formats.grid import Grid, Request, check_size

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"(?i)@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*(?:\{{(?P<levels>.*)\}}"
    rf"|(?P<type>numeric|real|integer|string|date)\b\s*(?P<form>{_QUOTED}|[^\s%]*))"
)
_JAVA_DATE_PARTS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%3f",
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: str
    levels: tuple[str, ...] = ()
    date_form: str = ""

    @property
    def omitted(self) -> str | None:
        """What a sparse row means by leaving the attribute out."""
        return self.levels[0] if self.levels else None if self.type in ("string", "date", "nominal") else "0"


def is_arff(head: bytes) -> bool:
    lines = (line.strip() for line in head.removeprefix(b"\xef\xbb\xbf").splitlines())
    return next((line for line in lines if line and line[:1] != b"%"), b"")[:9].lower() == b"@relation"


def read_arff(text: str, request: Request) -> Grid:
    lines = [
        (number, line)
        for number, written in enumerate(re.split(r"\r\n|\r|\n", text), 1)
        if (line := written.strip()) and not line.startswith("%")
    ]
    end = next((at for at, (_, line) in enumerate(lines) if line[:5].lower() == "@data"), 0)
    if end < 2:
        raise InputError(f"{request.name} needs @attribute lines and then a @data line, as ARFF files have.")
    data = lines[end + 1 :]
    check_size(request.name, end - 1, len(data))
    attributes: dict[str, _Attribute] = {}
    for number, line in lines[1:end]:
        attribute = _attribute(line, f"{request.name}, line {number:,}")
        if attributes.setdefault(attribute.name, attribute) is not attribute:
            raise InputError(f"{request.name}, line {number:,}: {attribute.name!r} is declared twice.")

    sparse = bool(data) and data[0][1].startswith("{")
    grid = Grid(request.name, pl.DataFrame(), request.reading, ["sparse ARFF" if sparse else "ARFF"], exact=True)
    grid.position = lambda row: f"line {data[row][0]:,}"
    columns = _columns(list(attributes.values()), [line for _, line in data], sparse, grid.place)
    grid.cells = pl.DataFrame(
        [
            _typed(cells, each, grid.place) if _is_wanted(each.name, request) else cells
            for each, cells in zip(attributes.values(), columns, strict=True)
        ]
    )
    return grid


def _is_wanted(name: str, request: Request) -> bool:
    return name not in request.ignore and (request.needed is None or name in request.needed)


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text


def _attribute(line: str, place: str) -> _Attribute:
    found = _ATTRIBUTE.match(line)
    if not found:
        raise InputError(f"{place}: expected @attribute, a name, and numeric, string, date or {{levels}}.")
    name = _unquoted(found["name"])
    if found["type"]:
        return _Attribute(name, found["type"].lower(), date_form=_unquoted(found["form"]))
    return _Attribute(name, "nominal", tuple(dict.fromkeys(_levels(found["levels"]))))


def _levels(text: str) -> Iterator[str]:
    for level in re.findall(rf"{_QUOTED}|[^,\s][^,]*", text):
        if level[0] in "'\"" and "\\" in level:  # an escape must mean what it means in the rows
            with suppress(ValueError):
                yield next(_parsed([level], 1, sparse=False))[0]
        else:
            yield _unquoted(level.strip())


def _parsed(lines: list[str], width: int, sparse: bool) -> Iterator[Any]:
    import arff

    header = ["@relation rows", *(f"@attribute a{at} string" for at in range(width)), "@data"]
    try:
        yield from arff.load([*header, *lines], return_type=arff.LOD_GEN if sparse else arff.DENSE_GEN)["data"]
    except (arff.ArffException, csv.Error, LookupError, TypeError) as error:
        raise ValueError from error


def _columns(
    attributes: list[_Attribute], lines: list[str], sparse: bool, place: Callable[[int], str]
) -> list[pl.Series]:
    lines = [line if "'" in line or '"' in line else line.partition("%")[0] for line in lines]
    rows: list[Any] = []
    try:
        for line, row in zip(lines, _parsed(lines, len(attributes), sparse), strict=True):
            if line.startswith("{") != sparse:
                raise ValueError
            rows.append(row)
    except ValueError:
        raise InputError(
            f"{place(len(rows))}: expected a {'sparse' if sparse else 'dense'} row for {len(attributes):,} "
            "attributes. Put quotes around a value with spaces or commas, and leave out row weights."
        ) from None
    if sparse:
        columns = [[each.omitted] * len(rows) for each in attributes]
        for at, row in enumerate(rows):
            for column, cell in row.items():
                columns[column][at] = cell
    else:
        columns = [[row[at] for row in rows] for at in range(len(attributes))]
    return [pl.Series(each.name, cells, pl.String) for each, cells in zip(attributes, columns, strict=True)]


def _typed(cells: pl.Series, attribute: _Attribute, place: Callable[[int], str]) -> pl.Series:
    if attribute.type == "string":
        return cells
    if attribute.type == "nominal":
        typed, expected = cells.cast(pl.Enum(attribute.levels), strict=False), "one of its declared levels"
    elif attribute.type == "date":
        typed, expected = _dates(cells, attribute.date_form), "a date in its declared form"
    else:
        typed, expected = cells.cast(pl.Int64, strict=False), "a number"
        if typed.null_count() > cells.null_count() or not typed.count():
            typed = cells.cast(pl.Float64, strict=False)
    if typed.null_count() > cells.null_count():
        row = (typed.is_null() & cells.is_not_null()).arg_true()[0]
        raise InputError(f"{place(row)}: {cells[row][:40]!r} in {cells.name!r} is not {expected}. Correct it.")
    return typed


def _dates(cells: pl.Series, java_form: str) -> pl.Series:
    form = re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda part: _JAVA_DATE_PARTS.get(part[0], part[0].strip("'")),
        (java_form or "yyyy-MM-dd'T'HH:mm:ss").replace("%", "%%"),
    )
    try:
        if "%H" in form:
            return cells.str.to_datetime(form, time_unit="us", strict=False)
        return cells.str.to_date(form, strict=False)
    except pl.exceptions.PolarsError:
        return cells.clear(len(cells))
