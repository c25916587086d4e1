"""A grid's text columns in their types: found from the contents, or taken from a model."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from unicodedata import normalize

import polars as pl

from gainwood.table.formats.grid import Grid
from gainwood.table.meaning import dates, levels, numbers
from gainwood.table.meaning.cells import Rivals, Values, find_distinct
from gainwood.table.meaning.conventions import FEW_VALUES, Conventions, TextColumn, quoted
from gainwood.table.schema import Column, Reading
from gainwood.text import counted, listed

_NOUNS = {"decimal": "number", "dayfirst": "date"}
#: Notes are saved with the model, and a column with more levels than this may hold people's names.
_MOST_NAMED_LEVELS = 100
_OTHER_WAY = "is written another way than the rest of the column"
_WAY_OUT = "Correct or empty the cell, or name the column in --categorical or --ignore"


class Interpreter:
    """Reads one grid, and keeps what there is to tell about it."""

    def __init__(self, grid: Grid, given: Reading, trained: Reading | None = None) -> None:
        trained = trained or Reading()
        self._grid, self._given = grid, given
        self._keep_case = given.keep_case or trained.keep_case or not grid.joins_case
        self._text = {cells.name: TextColumn(Values(cells)) for cells in grid.cells if cells.dtype == pl.String}
        self._conventions = Conventions(grid, self._text.values(), given, trained)
        self._notes: list[str] = []
        self._short_years: list[str] = []
        self.spellings: dict[str, dict[str, str]] = {}

    def by_contents(self, categorical: Collection[str], ignore: Collection[str]) -> pl.DataFrame:
        find_distinct([each.values for each in self._text.values() if each.plain is None])
        typed = {}
        for name, column in self._text.items():
            if name not in ignore:
                found = None if name in categorical else self._numbers_or_dates(column)
                typed[name] = self._levels(column) if found is None else found
        return self._with(typed)

    def by_model(self, columns: Sequence[Column]) -> pl.DataFrame:
        return self._with({each.name: self._as_trained(each) for each in columns if each.name in self._text})

    def reading(self) -> Reading:
        return replace(
            self._grid.reading,
            decimal=self._conventions.settled("decimal"),
            dayfirst=self._conventions.settled("dayfirst"),
            keep_case=self._given.keep_case,
        )

    def notes(self) -> list[str]:
        notes = [*self._conventions.notes(), *self._notes, *self._joining_note()]
        if self._short_years:
            names = listed([repr(name) for name in self._short_years], most=4)
            notes.append(f"In {names}, the last two digits are read as a year from 1969 to 2068.")
        return notes

    def _with(self, typed: dict[str, pl.Series]) -> pl.DataFrame:
        return pl.DataFrame([typed.get(each.name, each).alias(each.name) for each in self._grid.cells])

    def _plain(self, column: TextColumn) -> pl.Series | None:
        fits = column.plain is not None and (column.plain.dtype == pl.Int64 or self._given.decimal != ",")
        return column.plain if fits else None

    def _numbers_or_dates(self, column: TextColumn) -> pl.Series | None:
        values = column.values
        if (plain := self._plain(column)) is not None:
            return None if plain.dtype == pl.Int64 and numbers.are_codes(values.cells) else plain
        if (rivals := column.rivals) is None:
            if unit := numbers.unit_of(values):
                self._notes.append(
                    f"{column.name!r} is read as categories, because its numbers carry the unit {unit!r}. "
                    "Move the unit to the column's name to have them read as numbers."
                )
            return None
        strays = column.strays(rivals.best)
        if strays.any():
            self._tell_of_strays(column, rivals, strays)
            return None
        return self._read(column, rivals)

    def _tell_of_strays(self, column: TextColumn, rivals: Rivals, strays: pl.Series) -> None:
        """Refuse a column that a slip would turn into categories; note one that may be meant so."""
        noun, words, read = _NOUNS[rivals.option], strays.sum(), rivals.best.drop_nulls().n_unique()
        other_way = strays & rivals.differing
        if other_way.any() and (read > FEW_VALUES or noun == "date") and other_way.sum() == words:
            raise self._conventions.refusal(column, other_way, f"{_OTHER_WAY}. {_WAY_OUT}")
        if read > FEW_VALUES and words <= max(2, read // 20):
            raise self._conventions.refusal(column, strays, f"is not a {noun}, as the rest are. {_WAY_OUT}")
        if read > words and words <= max(3, read // 5):
            where = self._grid.position(column.values.first(strays)[0])
            self._notes.append(f"{column.name!r} is read as categories: it is not a {noun} on {where}.")

    def _read(self, column: TextColumn, rivals: Rivals) -> pl.Series:
        if rivals.option == "decimal":
            self._refuse_mixed_signs(column, rivals.best)
        elif dates.has_short_years(column.values):
            self._short_years.append(column.name)
        return column.values.spread(self._conventions.choose(column, rivals))

    def _refuse_mixed_signs(self, column: TextColumn, amounts: pl.Series) -> None:
        signs = numbers.symbols(column.values)
        if not signs.count():
            return
        usual = signs.drop_nulls().mode().min()
        odd = (signs != usual).fill_null(False)
        bare = signs.is_null() & (amounts != 0).fill_null(False)
        if usual == "%" and not odd.any() and (amounts.filter(bare).abs() < 1).all():
            odd = bare  # 0.5 beside 12% may be a half, or half of one per cent
        if odd.any():
            raise self._conventions.refusal(column, odd, f"cannot be compared with values in {usual!s}. {_WAY_OUT}")

    def _levels(self, column: TextColumn) -> pl.Series:
        cells, spellings = levels.joined(column.values, self._keep_case)
        if spellings:
            self.spellings[column.name] = spellings
        if len(column.values.written) <= _MOST_NAMED_LEVELS and (level := levels.with_full_stop(column.values)):
            self._notes.append(
                f"{column.name!r} has both {quoted(level)} and {quoted(level[:-1])}; they are two levels."
            )
        return cells

    def _joining_note(self) -> list[str]:
        told: list[str] = []
        for name, spellings in self.spellings.items():
            pairs = {(other.strip(), level) for other, level in spellings.items() if _differ(other, level)}
            if len(self._text[name].values.written) <= _MOST_NAMED_LEVELS:
                told += [f"{quoted(other)} as {quoted(level)} in {name!r}" for other, level in sorted(pairs)]
            elif pairs:
                told.append(f"{counted(len(pairs), 'spelling')} in {name!r}")
        if not told:
            return []
        return [
            f"Levels that differ only in letter case count as one: {listed(told, most=5)}. "
            "To keep them apart, give --keep-case (in Python, keep_case=True)."
        ]

    def _as_trained(self, trained: Column) -> pl.Series:
        column = self._text[trained.name]
        level_types = set(map(type, trained.levels))
        if trained.kind == "boolean" or level_types == {bool}:
            return levels.as_booleans(column.values)
        if trained.has_levels and not (level_types and level_types <= {int, float}):
            return levels.as_known(column.values, trained, self._keep_case)
        is_date = trained.kind in ("date", "datetime")
        if not is_date and (plain := self._plain(column)) is not None:
            return plain
        rivals = dates.as_dates(column.values) if is_date else numbers.as_numbers(column.values)
        strays = column.strays(rivals.best)
        if strays.any() and not trained.has_levels:  # among levels, a word is only one more unseen level
            noun, other_way = _NOUNS[rivals.option], strays & rivals.differing
            if other_way.any():
                raise self._conventions.refusal(column, other_way, f"{_OTHER_WAY}. Correct the cell")
            fault = f"is not a {noun}, but the model needs one. Correct or empty the cell"
            raise self._conventions.refusal(column, strays, fault)
        read = self._read(column, rivals)
        return read.cast(pl.Date if trained.kind == "date" else pl.Datetime("us")) if is_date else read


def _differ(one: str, other: str) -> bool:
    """Whether a reader can tell two spellings apart."""
    return normalize("NFC", one).split() != normalize("NFC", other).split()
