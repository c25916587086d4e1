"""Delimited text. Polars reads what keeps to RFC 4180, and the more forgiving `csv` module reads the rest."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from gainwood.errors import InputError
from gainwood.table.formats.content import Content, wrong_encoding
from gainwood.table.formats.dialect import EXCEL_HINT, SEPARATORS, Dialect, find_dialect
from gainwood.table.formats.grid import Grid, Request, check_size
from gainwood.table.formats.layout import SAMPLE_ROWS, Layout, find_layout
from gainwood.table.formats.tidy import column_names, tidy
from gainwood.table.meaning.numbers import plain_type
from gainwood.text import counted

_HEAD_BYTES = 1 << 16
_MOST_HEAD_BYTES = 1 << 24
_LEAST_HEAD_LINES = 20
_BATCH_CELLS = 500_000


def read_delimited(content: Content, request: Request) -> Grid:
    head = _head(content, request)
    dialect = find_dialect(head, request)
    sample = list(dialect.rows(head))
    hinted = bool(EXCEL_HINT.match(head))
    layout = find_layout([[], *sample[1:]] if hinted else sample, request)
    layout = _with_row_names(layout, sample, dialect)
    width = max(map(len, [layout.header or (), *sample[layout.start :]]))
    check_size(request.name, width)
    text = _Text(content, request, dialect, layout, column_names(layout.header, max(width, 1)))

    notes: list[str] = []
    body = text.read_standard(head, sample[layout.start :])
    if body is None:
        body = text.read_leniently(notes)
    grid = tidy(body, layout, request, text.position)
    if body.width > 1:
        grid.reading = replace(grid.reading, separator=dialect.separator)
        grid.form.insert(0, f"separated by {SEPARATORS.get(dialect.separator, repr(dialect.separator))}")
    grid.notes += notes
    grid.has_decimal_points = pl.Float64 in body.dtypes
    return grid


def _head(content: Content, request: Request) -> str:
    """The first whole lines."""
    size, data = _HEAD_BYTES, content.data
    while max((head := data[:size]).count(b"\n"), head.count(b"\r")) < _LEAST_HEAD_LINES and size < len(data):
        if size >= _MOST_HEAD_BYTES:
            break
        size *= 4
    lines = head.splitlines(keepends=True)
    for line in lines[:_LEAST_HEAD_LINES]:
        if len(line) > _HEAD_BYTES and b'"' not in line:
            check_size(request.name, max(line.count(mark.encode()) for mark in ",;\t|") + 1)
    if size < len(data):
        if len(lines) == 1:
            raise InputError(f"The first line of {request.name} is past the limit of {size >> 20} MB.")
        lines.pop()
    return b"".join(lines[: 4 * SAMPLE_ROWS]).decode("utf-8-sig", "replace")


def _with_row_names(layout: Layout, sample: list[list[str]], dialect: Dialect) -> Layout:
    """R writes a name before each row, and nothing above those names."""
    rows = [row for row in sample[layout.start :] if row]
    if layout.header and rows and dialect.separator in " \t" and len({row[0] for row in rows}) == len(rows):
        longer = all(len(row) == len(layout.header) + 1 for row in rows)
        if longer and any(row[-1] for row in rows):
            return replace(layout, header=["", *layout.header])
    return layout


@dataclass(frozen=True)
class _Text:
    content: Content
    request: Request
    dialect: Dialect
    layout: Layout
    names: list[str]

    def read_standard(self, head: str, sample: list[list[str]]) -> pl.DataFrame | None:
        """The rows, or None where Polars fails or might hide a fault. It parses plain numbers on its way."""
        named = len(self.layout.header or self.names)
        if not self.dialect.is_standard or "\r" in head.replace("\r\n", "") or named < len(self.names):
            return None
        above = self.dialect.reader(io.StringIO(head, newline=""))
        list(islice(above, self.layout.start))
        as_text: dict[str, pl.DataType] = dict.fromkeys(self.names, pl.String())
        schemas = [as_text] if self.request.for_model else [self._schema(sample), as_text]
        for schema in schemas:
            try:
                body = pl.read_csv(
                    self.content.source,
                    has_header=False,
                    separator=self.dialect.separator,
                    skip_lines=above.line_num,
                    schema=schema,
                    glob=False,
                )
            except (pl.exceptions.PolarsError, OSError):
                continue
            return self._accounted_for(body, head, above.line_num)
        return None

    def _schema(self, sample: list[list[str]]) -> dict[str, pl.DataType]:
        rows = [row for row in sample if len(row) == len(self.names)]
        schema: dict[str, pl.DataType] = dict.fromkeys(self.names, pl.String())
        for name, cells in zip(self.names, zip(*rows, strict=True), strict=False):
            if not self.request.wants_text(name):
                schema[name] = plain_type([cell.lstrip() for cell in cells if cell])
        as_text: list[type] = [pl.Float64] if self.request.reading.decimal == "," else []
        if pl.Int64 in schema.values() and self._has_leading_zeros():
            as_text.append(pl.Int64)
        return {name: pl.String() if dtype in as_text else dtype for name, dtype in schema.items()}

    def _has_leading_zeros(self) -> bool:
        """Whether any cell may be like `007`, which the parser would take for 7."""
        separator, data = ord(self.dialect.separator), self.content.data
        for offset, block in self.content.blocks(overlap=2):
            before = block[:-2]
            starts = before <= ord(",")  # line ends, tabs, spaces and quotes too
            if separator > ord(","):
                starts |= before == separator
            starts &= block[1:-1] == ord("0")
            starts &= block[2:] - np.uint8(ord("0")) < 10
            if starts.any():
                # 01/02/2024 and 09:30 are no whole numbers.
                after = np.frombuffer(
                    data[offset + 3 : offset + 3 + len(starts)].ljust(len(starts)), np.uint8
                )
                if not np.isin(after[starts], list(b"/:-.")).all():
                    return True
        return data[:1] == b"0" and data[1:2].isdigit()

    def _accounted_for(self, body: pl.DataFrame, head: str, lines_above: int) -> pl.DataFrame | None:
        """Polars fills a short or empty line with nulls. Count the separators to learn whether it did."""
        tail = self.content.data[-4096:]
        empty_at_end = max(tail[len(tail.rstrip(b"\r\n")) :].count(b"\n") - 1, 0)
        body = body.head(max(body.height - empty_at_end, 0))
        if not body.to_series(body.width - 1).has_nulls():
            return body
        separator = self.dialect.separator
        found = sum(int(np.count_nonzero(block == ord(separator))) for _, block in self.content.blocks())
        found -= "".join(head.split("\n")[:lines_above]).count(separator)
        if self.content.data.find(b'"') >= 0:
            texts = (cells for cells in body if cells.dtype == pl.String)
            found -= sum(int(cells.str.count_matches(separator, literal=True).sum()) for cells in texts)
        return body if body.width > 1 and found == body.height * (body.width - 1) else None

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header, with the line on which it starts. A line of no length is no row."""
        ended = False

        def lines() -> Iterator[str]:
            nonlocal ended
            yield from io.TextIOWrapper(io.BytesIO(self.content.data), "utf-8-sig", newline="")
            ended = True

        reader, line = self.dialect.reader(lines()), 1
        try:
            for number, row in enumerate(reader):
                if ended:
                    raise InputError(
                        f"{self.request.name}, line {line:,}: a quotation mark opens a cell and is never "
                        "closed. Close or remove it."
                    )
                if row and number >= self.layout.start:
                    yield line, row
                line = reader.line_num + 1
        except UnicodeError:
            raise wrong_encoding(self.request.name, self.request.reading.encoding) from None

    def position(self, row: int) -> str:
        return f"line {next(islice(self._records(), row, None), (row + 1,))[0]:,}"

    def read_leniently(self, notes: list[str]) -> pl.DataFrame:
        width, named = len(self.names), len(self.layout.header or self.names)
        schema = dict.fromkeys(self.names, pl.String)
        batches, short = [pl.DataFrame(schema=schema)], []
        records = self._records()
        while batch := list(islice(records, _BATCH_CELLS // width + 1)):
            for line, row in batch:
                if len(row) > named and any(map(str.strip, row[named:])):
                    raise InputError(
                        f"{self.request.name}, line {line:,}: there are {len(row):,} cells, but the table "
                        f"has {counted(named, 'column')}. Put quotes around a cell that holds "
                        f"{self.dialect.separator!r}, or give --separator."
                    )
                if len(row) != width:
                    if 1 < len(row) < named and self.layout.header and any(self.layout.header[len(row) :]):
                        short.append(line)
                    row[:] = [*row, *[""] * width][:width]
            columns = zip(*(row for _, row in batch), strict=True)
            cells = pl.DataFrame(dict(zip(self.names, columns, strict=True)), schema=schema)
            batches.append(cells.select(pl.all().replace("", None)))
        if short:
            notes.append(
                f"There are too few cells on {counted(len(short), 'line')}, first on line {short[0]:,}; "
                "the last columns are blank there."
            )
        return pl.concat(batches, rechunk=True)
