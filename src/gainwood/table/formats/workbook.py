"""Excel workbooks, through fastexcel."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from gainwood.errors import InputError, unknown
from gainwood.table.formats.content import Content
from gainwood.table.formats.grid import Grid, Request, check_size, unreadable
from gainwood.table.formats.layout import SAMPLE_ROWS, Layout, find_layout, name_key
from gainwood.table.formats.tidy import column_names, tidy
from gainwood.text import listed

MAX_UNPACKED_BYTES = 2_000_000_000

_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]{0,80}\s)?r=["']([A-Za-z]{1,7})([0-9]{1,10})["'][^<>/]{0,200}>""")
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_PIECE = 1 << 22


@dataclass(frozen=True)
class _Sheet:
    name: str
    #: Every cell from the first row on, as fastexcel spells it.
    text: pl.DataFrame
    layout: Layout

    @property
    def size(self) -> int:
        return self.text.height * self.text.width - sum(cells.null_count() for cells in self.text)

    @property
    def keys(self) -> set[str]:
        return set(map(name_key, self.layout.header or ())) - {""}


def read_workbook(content: Content, request: Request) -> Grid:
    import fastexcel

    data = bytes(content.data)
    try:
        if data.startswith(b"PK"):
            _check_archive(data, request.name)
        book = fastexcel.read_excel(data)
        sheets = _sheets(book, request)
        sheet = _chosen(sheets, request)
        body = _body(book, sheet, request)
    except InputError:
        raise
    except (fastexcel.FastExcelError, *_ARCHIVE_ERRORS) as error:
        raise unreadable(request.name, "a workbook", error) from error
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's, which no module exports
            raise
        raise unreadable(request.name, "a workbook", error) from error
    grid = tidy(body, sheet.layout, request, lambda row: f"row {sheet.layout.start + row + 1:,}")
    grid.reading = replace(grid.reading, sheet=sheet.name)
    grid.form.insert(0, f"sheet {sheet.name!r}")
    if others := [repr(each.name) for each in sheets if each is not sheet]:
        grid.notes.append(f"To read {listed(others, 'or', most=5)} instead, give --sheet.")
    return grid


def _check_archive(data: bytes, name: str) -> None:
    """The reader holds a sheet as one full rectangle, and cannot be stopped once it has begun."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower().startswith(("xl/", "content.xml")) for part in parts):
            raise InputError(f"{name} is a zip archive, but not a workbook. Unpack it first.")
        unpacked = sum(part.file_size for part in parts)
        if unpacked > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} unpacks to {unpacked / 1e6:,.0f} MB; the limit for a workbook is "
                f"{MAX_UNPACKED_BYTES / 1e6:,.0f} MB. Save the table as CSV or Parquet."
            )
        for part in parts:
            rows = columns = 0
            with archive.open(part) as file:  # reading to the end also proves the declared size
                carried = b""
                while piece := file.read(_PIECE):
                    if found := _FILLED_CELL.findall(carried + piece):
                        letters, numbers = zip(*found, strict=True)
                        rows = max(rows, *map(int, set(numbers)))
                        columns = max(columns, *map(_column_number, set(letters)))
                        check_size(name, columns, rows)
                    carried = piece[-400:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters.upper())))


def _view(book: Any, sheet: str, dtype: str) -> Any:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype, schema_sample_rows=1)


def _sheets(book: Any, request: Request) -> list[_Sheet]:
    """The sheet that was asked for, or else all that are in sight and not empty."""
    names, given = book.sheet_names, request.reading.sheet
    if given is not None:
        by_key = {str(number): name for number, name in enumerate(names, 1)}
        if isinstance(given, str):
            by_key |= {name_key(name): name for name in names}
        if name_key(str(given)) not in by_key:
            if isinstance(given, int):
                raise InputError(f"The sheets of {request.name} count from 1 to {len(names)}, not {given}.")
            raise unknown("sheet", given, names)
        names = [given if given in names else by_key[name_key(str(given))]]
    sheets = []
    for name in names:
        loaded = _view(book, name, "string")
        if loaded.width and loaded.height and (given is not None or loaded.visible == "visible"):
            text = loaded.to_polars()
            sample = _as_shown(text.head(SAMPLE_ROWS)).fill_null("").rows()
            sheets.append(_Sheet(name, text, find_layout(sample, request)))
    if not sheets:
        raise InputError(f"{request.name if given is None else f'Sheet {names[0]!r}'} is empty.")
    return sheets


def _chosen(sheets: list[_Sheet], request: Request) -> _Sheet:
    """The fullest sheet, or an earlier one with much the same columns. A model looks for its own columns."""
    needed = set(map(name_key, request.needed or ()))
    most = max(len(needed & each.keys) for each in sheets)
    sheets = [each for each in sheets if len(needed & each.keys) == most]
    fullest = max(sheets, key=lambda each: each.size)
    return next(each for each in sheets if each is fullest or 2 * len(each.keys & fullest.keys) > len(fullest.keys))


def _as_shown(text: pl.DataFrame) -> pl.DataFrame:
    """fastexcel gives every date a time, and every time a date."""
    return text.select(
        pl.all().str.replace(r"^1899-12-3[01] (\d\d:\d\d:\d\d)$|^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}${2}")
    )


def _body(book: Any, sheet: _Sheet, request: Request) -> pl.DataFrame:
    """As text, fastexcel rounds numbers to nine places; so they come from a second view of the sheet.

    That view also parses text like `007` and `1.234`. A third, as booleans, has values only for true numbers.
    """
    start = sheet.layout.start
    texts = _as_shown(sheet.text.slice(start))
    numbers = _view(book, sheet.name, "float").to_polars().slice(start)
    truths = _view(book, sheet.name, "boolean").to_polars().slice(start)
    names = column_names(sheet.layout.header, texts.width)
    return pl.DataFrame(
        [
            _column(text, number, truth.is_not_null(), request.wants_text(name)).alias(name)
            for name, text, number, truth in zip(names, texts, numbers, truths, strict=True)
        ]
    )


def _column(text: pl.Series, numbers: pl.Series, stored: pl.Series, as_text: bool) -> pl.Series:
    """Numbers if the column has nothing else, and otherwise text that loses no digit."""
    is_boolean = stored & text.is_in(["true", "false"]).fill_null(False)
    is_number = stored & ~is_boolean
    text = text.str.to_uppercase().zip_with(is_boolean, text)
    if not is_number.any():
        return text
    if is_number.sum() == text.count() and not as_text:
        whole = ((numbers == numbers.round()) & (numbers.abs() < 2**63)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    spelled = numbers.cast(pl.String).str.strip_suffix(".0")
    if not as_text:  # a fourth decimal place keeps a stored 1.234 from being taken for thousands
        spelled = spelled.str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0")
    return spelled.zip_with(is_number, text)
