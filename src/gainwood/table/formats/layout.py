"""Where the table starts among the first rows of a sheet or a text file, and whether it has a header."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from unicodedata import normalize

from gainwood.table.formats.grid import Request
from gainwood.table.meaning.cells import BLANK_WORDS
from gainwood.table.meaning.dates import looks_like_date
from gainwood.table.meaning.numbers import looks_like_number

#: How many rows are looked at. Titles may take up to half of them.
SAMPLE_ROWS = 200
_SAMPLE_COLUMNS = 100
_BLANK_WORDS = frozenset(BLANK_WORDS)
_NUMBERED = re.compile(r"column_([0-9]{1,6})")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    #: The cells that name the columns, or None.
    header: Row | None
    #: The first row of data.
    start: int
    #: How many rows with text in them stand above the table.
    titles: int = 0
    has_units: bool = False


def is_value(cell: str) -> bool:
    return looks_like_number(cell) or looks_like_date(cell)


def is_word(cell: str) -> bool:
    return cell.lower() not in _BLANK_WORDS and not is_value(cell)


def name_key(name: str) -> str:
    """The same for `signed_up` and `Signed Up`."""
    return " ".join(normalize("NFC", name).casefold().replace("_", " ").split())


def position_in(name: str) -> int:
    """The 3 of `column_3`, or 0 for a real name."""
    return int(found[1]) if (found := _NUMBERED.fullmatch(name)) else 0


def find_layout(sample: Sequence[Row], request: Request) -> Layout:
    """`sample` holds the first rows, with "" for an empty cell."""
    rows = [[cell.strip() for cell in row] for row in sample]
    if not any(map(any, rows)):
        return Layout(None, 0)
    shape = _Shape(rows)
    at = None if request.reading.header is False else _row_naming(rows, request.needed or ())
    if at is None:
        wanted = request.reading.header
        if wanted is None and request.trained.header is False and all(map(position_in, request.needed or ())):
            wanted = None if shape.names_values(shape.top) else False
        at = None if wanted is False else shape.header(bool(wanted), request.names)
    if at is None:
        start = shape.first_data_row()
        return Layout(None, start, sum(map(any, rows[:start])))
    has_units = shape.holds_units(at + 1)
    return Layout(rows[at], at + 1 + has_units, sum(map(any, rows[:at])), has_units)


def _row_naming(rows: Sequence[Row], names: Collection[str]) -> int | None:
    """The first row with the most of a model's column names in it, if it has at least half of them."""
    keys = set(map(name_key, names)) - {""}
    found = [len(keys.intersection(map(name_key, row))) for row in rows]
    best = max(found)
    if not best or 2 * best < len(keys):
        return None
    matches = [n for n, count in enumerate(found) if count == best]
    # A title may be a column's name, but it stands alone on its row.
    return next((n for n in matches if sum(map(bool, rows[n])) > 1), matches[0])


class _Shape:
    """What the lower rows say about each column, against which the upper rows are judged."""

    def __init__(self, rows: Sequence[Row]) -> None:
        used = sorted({at for row in rows for at, cell in enumerate(row) if cell})
        if len(used) > _SAMPLE_COLUMNS:
            used = used[: _SAMPLE_COLUMNS // 2] + used[-_SAMPLE_COLUMNS // 2 :]
        self.rows = [[row[at] if at < len(row) else "" for at in used] for row in rows]
        self.columns = range(len(used))
        self.filled = [sum(map(bool, row)) for row in self.rows]
        self.lengths = list(map(len, rows))
        self.top = self._first_full_row()
        below = [row for row in self.rows[self.top + 1 :] if any(row)]
        self.typed = [at for at in self.columns if _mostly_values([row[at] for row in below])]

    def _first_full_row(self) -> int:
        """The first row that reaches across the table, as a title does not."""
        occupied = [n for n, count in enumerate(self.filled) if count]
        lower = [self.rows[n] for n in occupied[len(occupied) // 2 :]]
        # The first column is left out: an index written by pandas or R has no name.
        usual = [at for at in self.columns[1:] if 2 * sum(bool(row[at]) for row in lower) >= len(lower)]
        widest = max(self.filled)
        for n in occupied:
            row = self.rows[n]
            is_comment = row[0].startswith(("# ", "```")) and self.filled[n] < max(widest, 2)
            stands_alone = self.filled[n] == 1 and row[0] and widest > 1
            reaches = 2 * self.filled[n] >= widest and all(row[at] for at in usual)
            if reaches and not is_comment and not stands_alone:
                return n
        return self.filled.index(widest)

    def _recurs(self, n: int, at: int) -> bool:
        """Whether a cell comes again below, other than in a copy of its whole row."""
        row = self.rows[n]
        return any(each[at] == row[at] and (each != row or len(row) == 1) for each in self.rows[n + 1 :])

    def names_values(self, n: int) -> bool:
        """Whether the row has words above the columns of numbers or dates."""
        row = self.rows[n]
        words = sum(is_word(row[at]) and not self._recurs(n, at) for at in self.typed)
        values = sum(is_value(row[at]) for at in self.typed)
        return words > 0 and (words >= values or not self._repeats_text(n))

    def _repeats_text(self, n: int) -> bool:
        row = self.rows[n]
        text = [at for at in self.columns if at not in self.typed and row[at]]
        return 2 * sum(self._recurs(n, at) for at in text) > len(text)

    def _counts_up(self, n: int) -> bool:
        """Whether numbers are the names: years, or the 0, 1, 2 of a frame that had none."""
        row = self.rows[n]
        names = [row[at] for at in self.typed if row[at]]
        if self._repeats_text(n) or any(self._recurs(n, at) and len(row[at]) > 2 for at in self.typed):
            return False
        if names and all(map(looks_like_date, names)):
            return not any(looks_like_date(each[at]) for each in self.rows[n + 1 :] for at in self.typed)
        if not names or not all(re.fullmatch("[0-9]{1,4}", name) for name in names):
            return False
        numbers = list(map(int, names))
        below = [each[at] for each in self.rows[n + 1 :] for at in self.typed]
        steps = {after - before for before, after in pairwise(numbers)}
        if all(1900 <= number <= 2100 for number in numbers):
            return 2 * sum(bool(re.fullmatch(r"(19|20)\d\d", cell)) for cell in below) < len(below) and (
                len(numbers) > 1 or len(self.typed) < len(self.columns)
            )
        unlike_below = not all(cell.isdigit() for cell in below if cell)
        return steps == {1} and numbers[0] <= 1 and len(numbers) > (2 if unlike_below else 4)

    def header(self, insist: bool, known: Collection[str]) -> int | None:
        """`known` holds names that the user has given to columns."""
        top = self.top
        if self.names_values(top):
            # Of a row of group names and a row of column names, the second tells more columns apart.
            below = top + 1
            more = below < len(self.rows) and len(set(self.rows[below]) - {""}) > len(set(self.rows[top]) - {""})
            return below if more and self._all_words(below) and not self.holds_units(below) else top
        for n in range(top + 1, min(top + 30, len(self.rows))):
            after_gap = not self.filled[n - 1] and self.filled[n] >= self.filled[top]
            if after_gap and self._all_words(n) and self.rows[n] != self.rows[top]:
                return n
        has_values = any(is_value(self.rows[top][at]) for at in self.typed or self.columns)
        if not has_values and not self._repeats_text(top):
            return top
        above = max((n for n in range(top) if self.filled[n]), default=None)
        if above is not None and 2 * self.filled[above] > len(self.columns):  # a header with gaps in it
            words = all(is_word(cell) for cell in self.rows[above] if cell)
            if self.names_values(above) or (words and not self._repeats_text(above)):
                return above
        if self._counts_up(top) or not set(known).isdisjoint(self.rows[top]):
            return top
        return self.first_data_row(skip_empty=True) if insist else None

    def _all_words(self, n: int) -> bool:
        return self.names_values(n) and not any(map(is_value, self.rows[n]))

    def first_data_row(self, skip_empty: bool = False) -> int:
        """Rows with blanks in them may stand above the first full one."""
        start = self.top
        while start and not self._is_title(start - 1):
            start -= 1
        while (start or skip_empty) and not self.filled[start]:
            start += 1
        return start

    def _is_title(self, n: int) -> bool:
        row = self.rows[n]
        words = [at for at in self.columns if is_word(row[at]) and not self._recurs(n, at)]
        set_apart = self.filled[n] == 1 and (self.lengths[n] == 1 or not self.filled[n + 1])
        return any(at in self.typed or set_apart for at in words)

    def holds_units(self, n: int) -> bool:
        """Whether the row has only such things as `kg` and `(cm)`, above the numbers."""
        if n + 1 >= len(self.rows) or len(self.columns) < 2:
            return False
        row = self.rows[n]
        others = [row[at] for at in self.columns if at not in self.typed]
        if any(cell not in ("", "-") and cell[0] not in "([" for cell in others):
            return False
        units = [row[at] for at in self.typed if row[at]]
        if any(map(is_value, units)) or any(self._recurs(n, at) for at in self.typed if is_word(row[at])):
            return False
        return any(map(is_word, units)) and (len(units) > 1 or (bool(others) and not row[0]))


def _mostly_values(cells: list[str]) -> bool:
    filled = [cell for cell in cells[-40:] if cell.lower() not in _BLANK_WORDS]
    return 2 * sum(map(is_value, filled)) > len(filled)
