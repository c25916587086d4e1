"""A small table of text, for a terminal or a page."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from gainwood.present.text import WIDTH
from gainwood.present.wrapping import wrapped

NARROWEST_LABEL = 24


class Grid(NamedTuple):
    headings: Sequence[str]
    #: Per column, < for text or > for figures.
    alignment: str
    rows: Sequence[Sequence[str]]

    def lines(self) -> list[str]:
        """The first column wraps, to leave room for the others."""
        rows = [self.headings, *self.rows]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        widths[0] = min(widths[0], max(WIDTH - sum(widths[1:]) - 2 * len(widths), NARROWEST_LABEL))
        lines = []
        for label, *cells in rows:
            first, *more = [label] if cell_len(label) <= widths[0] else wrapped(label, widths[0] - 2, cell_len)
            padded = map(_padded, (first, *cells), widths, self.alignment)
            lines += [f"  {'  '.join(padded)}".rstrip(), *(f"    {each}" for each in more)]
        return lines


def _padded(text: str, width: int, alignment: str) -> str:
    spaces = " " * (width - cell_len(text))
    return text + spaces if alignment == "<" else spaces + text
