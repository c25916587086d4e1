"""Which characters separate and quote the cells of a text file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from gainwood.errors import InputError
from gainwood.table.formats.grid import Request
from gainwood.table.formats.layout import SAMPLE_ROWS, name_key

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SPELLED = {"\\t": "\t", "pipe": "|", **{name[:-1]: mark for mark, name in SEPARATORS.items()}}
_SNIFFED_CHARACTERS = 16_000
_ESCAPED_QUOTE = re.compile(r'\\"[^",;\t|\r\n]')
#: Excel reads, and some programs write, a first line that names the separator.
EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    escape: str | None = None
    #: Spaces after a separator are padding: `a, "b"`, or columns lined up with spaces.
    padded: bool = False

    @property
    def is_standard(self) -> bool:
        return self == Dialect(self.separator) and self.separator.isascii()

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        csv.field_size_limit(2**31 - 1)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            strict=strict,
        )

    def rows(self, text: str) -> Iterator[list[str]]:
        return islice(self.reader(io.StringIO(text, newline="")), SAMPLE_ROWS)


def find_dialect(head: str, request: Request) -> Dialect:
    """`head` is the first lines of the file."""
    hint = EXCEL_HINT.match(head)
    given = request.reading.separator or (hint and hint[1])
    escape = "\\" if _ESCAPED_QUOTE.search(head) else None
    dialects = [
        Dialect(mark, escape=escape, padded=_is_padded(head, mark))
        for mark in ([_checked(given)] if given else [each for each in SEPARATORS if each in head])
    ]
    widths = {each: _widths(head, each) for each in dialects}
    if not given:
        dialects = _plausible(widths, _names_a_column(head, request))
    if not dialects:
        return _one_column(head)
    if len(dialects) > 1 and '"' not in head:
        # A comma that comes as regularly as a semicolon or a tab is a decimal mark.
        dialects = [each for each in dialects if each.separator != ","]
    if len(dialects) == 1 and (len(set(widths[dialects[0]])) < 2 or "'" not in head):
        return dialects[0]
    return _sniffed(head, dialects)


def _is_padded(head: str, separator: str) -> bool:
    return separator == " " or bool(re.search(f'{re.escape(separator)} +"(?!")', head))


def _plausible(widths: dict[Dialect, list[int]], starts_with_name: bool) -> list[Dialect]:
    """The dialects that give the most rows one and the same width."""
    marks, spaces = [], []
    for dialect, found in widths.items():
        if not _alike(found):
            continue
        if dialect.separator == " ":
            # Spaces are everywhere in text, so they must part nearly every row alike.
            spared = max(0.1 * len(found), found[0] > 1)
            spaces += [dialect] if _alike(found) >= len(found) - spared and not starts_with_name else []
        elif _parts_the_table(found) and not (starts_with_name and found[0] == 1 and max(found) == 2):
            marks.append(dialect)
    # They win only over decimal commas, which leave the header whole.
    even_spaces = any(len(set(widths[each])) == 1 for each in spaces)
    if not marks or (even_spaces and all(each.separator == "," and widths[each][0] == 1 for each in marks)):
        return spaces
    most = max(_alike(widths[each]) for each in marks)
    return [each for each in marks if _alike(widths[each]) == most]


def _alike(widths: list[int]) -> int:
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _parts_the_table(widths: list[int]) -> bool:
    """Whether most rows are split, or else a few below many lines of titles."""
    split = sum(width > 1 for width in widths)
    return 2 * split > len(widths) or (split > 1 and len(set(widths[-split:])) == 1 < widths[-1])


def _checked(separator: str) -> str:
    separator = _SPELLED.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one character such as ; or the word tab, not {separator!r}.")
    return separator


def _widths(head: str, dialect: Dialect) -> list[int]:
    """How many cells each row has, empty rows and comments apart."""
    rows = (row for row in dialect.rows(head) if any(map(str.strip, row)) and not row[0].startswith("# "))
    return [len(row) - (dialect.separator == " " and not row[-1]) for row in rows]


def _names_a_column(head: str, request: Request) -> bool:
    first = re.split("[\r\n]", head.lstrip(), maxsplit=1)[0].strip().strip('"')
    return name_key(first) in map(name_key, request.needed or ())


def _one_column(head: str) -> Dialect:
    """A lone column may hold anything, decimal commas too; so part it with a character that it lacks."""
    return Dialect(next((each for each in ",;\t|" if each not in head), "\x1f"))


def _sniffed(head: str, candidates: list[Dialect]) -> Dialect:
    """Ask CleverCSV where several separators fit, or the rows are uneven. It takes a while to import."""
    from clevercsv import Detector

    sample = head[: head.rfind("\n", 0, _SNIFFED_CHARACTERS) + 1 or _SNIFFED_CHARACTERS].replace("\0", "")
    found = Detector().detect(sample, delimiters=[each.separator for each in candidates])
    usual = next((each for each in candidates if found and each.separator == found.delimiter), candidates[-1])
    if found is None or found.delimiter != usual.separator:
        return usual
    # An apostrophe is ordinary text, unless it accounts for uneven rows.
    other = replace(usual, quote="'") if found.quotechar == "'" else usual
    return other if len(set(_widths(head, other))) < len(set(_widths(head, usual))) else usual
