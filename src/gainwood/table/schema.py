"""What a column is: the part of a table that a model keeps."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["number", "integer", "date", "datetime", "boolean", "category"]
Level = bool | int | float | str

EPOCH = dt.datetime(1970, 1, 1)
#: The first and last encoded value that Python can show as a date.
DATE_RANGES = {
    kind: ((dt.datetime.min - EPOCH) // unit, (dt.datetime.max - EPOCH) // unit)
    for kind, unit in (("date", dt.timedelta(days=1)), ("datetime", dt.timedelta(microseconds=1)))
}
MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000


@dataclass(frozen=True)
class Column:
    """A name and a type.

    Encoded, a date is days since 1970, a datetime is microseconds since 1970 (in UTC if it had a zone),
    and a level is its position in `levels`. A target with levels is a set of classes.
    """

    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    ordered: bool = False
    #: Other spellings of a level that training met and joined to it: {"YES": "Yes"}.
    spellings: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def has_levels(self) -> bool:
        return self.kind in ("boolean", "category")

    def decode(self, number: float) -> float | dt.date | dt.datetime:
        """An encoded number, such as a threshold, in the column's own type."""
        if self.kind == "date":
            return (EPOCH + dt.timedelta(days=int(number))).date()
        if self.kind == "datetime":
            return EPOCH + dt.timedelta(microseconds=int(number))
        return number

    def spell(self, number: float) -> str:
        """An encoded number as people read it, with no digit lost."""
        return str(self.decode(number)).removesuffix(".0").removesuffix(" 00:00:00")


@dataclass(frozen=True)
class Reading:
    """How to read a file. None leaves the choice to the file's contents."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    keep_case: bool = False


def numbered(number: int) -> str:
    """The name of a column that has none, counting from 1."""
    return f"column_{number}"
