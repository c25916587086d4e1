"""Which characters separate and quote the cells of a text file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from gainwood.errors import InputError
from gainwood.table.formats.grid import Request
from gainwood.table.formats.layout import SAMPLE_ROWS, name_key

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SPELLED = {"\\t": "\t", "pipe": "|", **{name[:-1]: mark for mark, name in SEPARATORS.items()}}
_SNIFFED_CHARACTERS = 16_000
#: Excel reads, and some programs write, a first line that names the separator.
EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    #: Spaces after a separator are padding: `a, "b"`, or columns lined up with spaces.
    padded: bool = False

    @property
    def is_standard(self) -> bool:
        return self == Dialect(self.separator) and self.separator.isascii()

    def reader(self, lines: Iterable[str]) -> "csv._reader":  # type: ignore[name-defined]
        csv.field_size_limit(2**31 - 1)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.padded,
        )

    def rows(self, text: str) -> Iterator[list[str]]:
        return islice(self.reader(io.StringIO(text, newline="")), SAMPLE_ROWS)


def find_dialect(head: str, request: Request) -> Dialect:
    """`head` is the first lines of the file."""
    hint = EXCEL_HINT.match(head)
    given = request.reading.separator or (hint and hint[1])
    separators = [_checked(given)] if given else list(SEPARATORS)
    dialects = [
        Dialect(each, padded=each == " " or f'{each} "' in head) for each in separators if each in head
    ]
    widths = {each: _widths(head, each) for each in dialects}
    splitting = [
        each for each in dialects if 2 * sum(width > 1 for width in widths[each]) > len(widths[each])
    ]
    even = [each for each in splitting if len(set(widths[each])) == 1]
    if not given:
        if _names_one_column(head, request) and all(
            widths[each][0] == 1 or each.padded for each in splitting
        ):
            return _one_column(head)
        # Spaces are everywhere in text, so they separate only where nothing else does as well.
        marks = [each for each in splitting if each.separator != " "]
        even = [each for each in even if each in marks] or even
        splitting = marks or [each for each in splitting if _mostly_even(widths[each])]
    if len(even) == 1:
        return even[0]
    if not splitting:
        return Dialect(separators[0], padded=separators[0] == " ") if given else _one_column(head)
    return _sniffed(head, even or splitting)


def _checked(separator: str) -> str:
    separator = _SPELLED.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one character such as ; or the word tab, not {separator!r}.")
    return separator


def _widths(head: str, dialect: Dialect) -> list[int]:
    """How many cells each row has, empty rows and comments apart."""
    rows = (row for row in dialect.rows(head) if any(map(str.strip, row)) and not row[0].startswith("# "))
    return [len(row) - (dialect.separator == " " and not row[-1]) for row in rows]


def _mostly_even(widths: list[int]) -> bool:
    return 10 * Counter(widths).most_common(1)[0][1] >= 9 * len(widths) or len(set(widths[1:])) == 1


def _names_one_column(head: str, request: Request) -> bool:
    first = head.lstrip().partition("\n")[0].strip().strip('"')
    return name_key(first) in map(name_key, request.needed or ())


def _one_column(head: str) -> Dialect:
    """A lone column may hold anything, decimal commas too; so part it with a character that it lacks."""
    return Dialect(next((each for each in ",;\t|" if each not in head), "\x1f"))


def _sniffed(head: str, candidates: list[Dialect]) -> Dialect:
    """Ask CleverCSV where several separators fit, or the rows are uneven. It takes a while to import."""
    if len(candidates) == 1 and "'" not in head and "\\" not in head:
        return candidates[0]
    from clevercsv import Detector

    sample = head[: head.rfind("\n", 0, _SNIFFED_CHARACTERS) + 1 or _SNIFFED_CHARACTERS].replace("\0", "")
    found = Detector().detect(sample, delimiters=[each.separator for each in candidates])
    usual = next((each for each in candidates if found and each.separator == found.delimiter), candidates[-1])
    if found is None or found.delimiter != usual.separator:
        return usual
    # An apostrophe or a backslash is ordinary text, unless it accounts for uneven rows.
    other = Dialect(usual.separator, found.quotechar or '"', found.escapechar or None, usual.padded)
    if other.quote not in "\"'" or other.escape not in (None, "\\"):
        return usual
    return other if len(set(_widths(head, other))) < len(set(_widths(head, usual))) else usual
