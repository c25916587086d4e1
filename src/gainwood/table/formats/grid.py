"""What every format's reader is asked for, and what it returns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import polars as pl

from gainwood.errors import InputError
from gainwood.table.schema import MAX_COLUMNS, Reading

#: For the formats in which a small file can stand for a huge table: workbooks, sparse ARFF, JSON Lines.
MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class Request:
    #: What messages call the file.
    name: str
    reading: Reading
    categorical: Collection[str] = ()
    ignore: Collection[str] = ()
    target: str = ""
    #: The columns that a model needs; None in training.
    needed: Collection[str] | None = None
    trained: Reading = field(default_factory=Reading)

    @property
    def for_model(self) -> bool:
        """Then every row is kept, and every column comes back as it is written."""
        return self.needed is not None

    @property
    def names(self) -> set[str]:
        return {*self.categorical, *self.ignore, self.target} - {""}

    def wants_text(self, column: str) -> bool:
        return column in self.categorical or column in self.ignore


@dataclass
class Grid:
    """Named columns. Those of text are still to be interpreted, unless the grid is `exact`."""

    name: str
    cells: pl.DataFrame
    reading: Reading
    #: How the file is laid out, as phrases: "separated by semicolons", "no header".
    form: list[str]
    #: Where a row stands in the file: "line 12".
    position: Callable[[int], str] = lambda row: f"row {row + 1:,}"
    notes: list[str] = field(default_factory=list)
    exact: bool = False
    joins_case: bool = False
    #: Whether the parser has already met numbers that can only have a decimal point.
    has_decimal_points: bool = False

    def place(self, row: int) -> str:
        return f"{self.name}, {self.position(row)}"


def check_size(name: str, columns: int, rows: int = 0) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns or more; the limit is {MAX_COLUMNS:,}.")
    if columns * rows > MAX_CELLS:
        raise InputError(
            f"{name} spans {rows:,} rows and {columns:,} columns, but the limit for its format is "
            f"{MAX_CELLS:,} cells. Remove stray cells, or save the table as CSV or Parquet."
        )


def unreadable(name: str, what: str, error: BaseException) -> InputError:
    """A library's refusal on one line."""
    reason = (str(error).strip() or type(error).__name__).splitlines()[0][:150].rstrip(".")
    return InputError(f"{name} cannot be read as {what}: {reason}. Save or export it again.")
