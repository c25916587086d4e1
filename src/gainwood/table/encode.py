"""One column, from any library, to a `Column` and an array of numbers.

Encoded values are float32 or float64 with NaN for a blank; a level is its position among the levels. The one
exception is whole numbers that float64 would round: they stay int64, with WIDE_BLANK for a blank.
"""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from gainwood.errors import InputError
from gainwood.table.schema import DATE_RANGES, Column, Kind, Level
from gainwood.table.source import library_of

if TYPE_CHECKING:
    import polars as pl

Encoded = tuple[Column, np.ndarray]

WIDE_BLANK = np.iinfo(np.int64).min
#: The code of a level that training never met.
UNSEEN = -1
MICROSECONDS_PER_DAY = 86_400_000_000


def is_blank(values: np.ndarray) -> np.ndarray:
    return values == WIDE_BLANK if values.dtype == np.int64 else np.isnan(values)


def as_float(values: np.ndarray) -> np.ndarray:
    """float64 with NaN for a blank, at the price of rounding very large whole numbers."""
    if values.dtype == np.int64:
        return np.where(is_blank(values), np.nan, values)
    return values.astype(np.float64, copy=False)


def encode(name: str, raw: Any, rows: np.ndarray | None = None) -> Encoded:
    """The column as its own type says, or only its `rows`: levels that other rows hold are left out."""
    if isinstance(raw, np.ndarray) and raw.ndim == 1 and raw.dtype.kind in "fiub":
        return _from_numbers(name, raw if rows is None else raw[rows])
    library = library_of(raw)
    if library == "pandas" and isinstance(raw.dtype, np.dtype) and raw.dtype.kind in "fiub":
        return encode(name, raw.to_numpy(), rows)
    if library == "pandas" and raw.dtype.name == "category":
        array = getattr(raw, "array", raw)
        declared = _declared(name, array.categories.tolist(), array.codes, array.ordered)
    elif library == "pyarrow" and hasattr(raw.type, "index_type"):
        array = raw.unify_dictionaries().combine_chunks() if hasattr(raw, "chunks") else raw
        codes = array.indices.cast("int64").fill_null(-1).to_numpy()
        declared = _declared(name, array.dictionary.to_pylist(), codes, array.type.ordered)
    else:
        series = _as_series(name, raw, library)
        return _from_series(name, series if rows is None else series.gather(rows))
    return declared[0], declared[1] if rows is None else declared[1][rows]


def as_levels(column: Column, values: np.ndarray) -> Encoded:
    """A column of numbers or dates, with each distinct value as a level."""
    if column.has_levels:
        return column, values
    filled = ~is_blank(values)
    distinct = np.unique(values[filled])
    levels: list[Level]
    if column.kind in ("date", "datetime"):
        levels = [column.spell(each) for each in distinct.tolist()]
    else:
        levels = (distinct.astype(np.int64) if column.kind == "integer" else distinct).tolist()
        if np.isinf(distinct).any():
            levels = list(map(_level, levels))
    codes = distinct.searchsorted(values).astype(_code_type(len(levels)))
    codes[~filled] = np.nan
    return Column(column.name, "category", tuple(levels)), codes


def in_order(column: Column, values: np.ndarray, order: Sequence[Any]) -> Encoded:
    """The column as levels that splits must keep in the given order."""
    column, values = as_levels(column, values)
    order = [_level(each) for each in order if _python_value(each) is not None]
    own = level_positions(column, order)
    levels = [column.levels[at] if at != UNSEEN else each for each, at in zip(order, own, strict=True)]
    if len(set(levels)) < len(levels):
        raise InputError(f"The order given for {column.name!r} names a level twice.")
    ordered = replace(column, kind="category", levels=tuple(levels), ordered=True)
    codes = _recoded(values, level_positions(ordered, column.levels))
    if (codes == UNSEEN).any():
        missed = column.levels[int(values[np.argmax(codes == UNSEEN)])]
        raise InputError(f"The order given for {column.name!r} leaves out its level {missed!r}.")
    return ordered, codes


def conform(column: Column, raw: Any) -> np.ndarray:
    """New values in the encoding that `column` had in training."""
    return conformed(column, *encode(column.name, raw))


def conformed(column: Column, found: Column, values: np.ndarray) -> np.ndarray:
    """`conform` for values that are already encoded, as `found` says."""
    if column.has_levels:
        found, values = as_levels(found, values)
        return _recoded(values, level_positions(column, found.levels))
    if found.has_levels:
        return _parsed(column, found, values)
    if found.kind == column.kind or {found.kind, column.kind} == {"number", "integer"}:
        return values
    if (found.kind, column.kind) == ("date", "datetime"):
        return as_float(values) * MICROSECONDS_PER_DAY
    if (found.kind, column.kind) == ("datetime", "date"):
        return as_float(values) // MICROSECONDS_PER_DAY
    if is_blank(values).all():
        return values
    raise InputError(f"Column {column.name!r} held {column.kind}s in training, but holds {found.kind}s here.")


def level_positions(column: Column, wanted: Sequence[Any]) -> list[int]:
    """Where each value stands among the levels, or UNSEEN. A number or boolean matches its own spelling."""
    positions: dict[Any, int] = {level: at for at, level in enumerate(column.levels)}
    positions |= {other: positions[level] for other, level in column.spellings.items() if level in positions}
    found = [positions.get(each, UNSEEN) for each in wanted]
    if UNSEEN in found:
        spelled = {(isinstance(level, str), _spelling(level)): at for level, at in positions.items()}
        for index, each in enumerate(wanted):
            if found[index] == UNSEEN:
                found[index] = spelled.get((not isinstance(each, str), _spelling(each)), UNSEEN)
    return found


def _spelling(value: Any) -> str:
    text = str(value)
    return text.lower() if text.lower() in ("true", "false") else text.removesuffix(".0")


def _level(value: Any) -> Level:
    """Times read as `Column.spell` gives them. An infinity is text, because JSON has none."""
    value = value if isinstance(value, Decimal) else _python_value(value)
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value if isinstance(value, Level) and value not in (math.inf, -math.inf) else str(value)


def _code_type(n_levels: float) -> type[np.floating]:
    return np.float32 if n_levels < 2**24 else np.float64


def _recoded(codes: np.ndarray, new_codes: Sequence[float]) -> np.ndarray:
    table = np.array([*new_codes, np.nan], _code_type(max(new_codes, default=0)))
    return table[np.fmin(codes, len(new_codes)).astype(np.intp)]


def _declared(name: str, levels: list[Any], codes: np.ndarray, ordered: bool) -> Encoded:
    values = codes.astype(_code_type(len(levels)))
    values[codes < 0] = np.nan
    if not set(map(type, levels)) <= {str}:
        levels = [None if _python_value(each) is None else _level(each) for each in levels]
    distinct = tuple(each for each in dict.fromkeys(levels) if each is not None)
    if len(distinct) < len(levels):  # an Arrow dictionary may hold blanks and repeats
        position = {level: at for at, level in enumerate(distinct)}
        values = _recoded(values, [position.get(each, UNSEEN) for each in levels])
        values[values == UNSEEN] = np.nan
    return Column(name, "category", distinct, bool(ordered)), values


def _from_numbers(name: str, array: np.ndarray) -> Encoded:
    if isinstance(array, np.ma.MaskedArray):
        return encode(name, array.tolist())
    if array.dtype.kind == "b":
        return Column(name, "boolean", (False, True)), array.astype(np.float32)
    if array.dtype.kind == "f":
        return Column(name, "number"), array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)
    return _from_whole_numbers(name, "integer", array, None)


def _from_whole_numbers(name: str, kind: Kind, array: np.ndarray, blank: np.ndarray | None) -> Encoded:
    largest = max(-int(array.min(initial=0)), int(array.max(initial=0)))
    if largest >= 2**63:
        values = array.astype(np.float64)
        if len(np.unique(values)) < len(np.unique(array)):
            raise _too_large(name)
        kind = "number"
    else:
        values = array.astype(np.float32 if largest <= 2**24 else np.float64 if largest < 2**53 else np.int64)
    if blank is not None:
        values[blank] = WIDE_BLANK if values.dtype == np.int64 else np.nan
    return Column(name, kind), values


def _too_large(name: str) -> InputError:
    return InputError(f"Column {name!r} holds whole numbers too large to tell apart. Pass it as text, or ignore it.")


def _as_series(name: str, raw: Any, library: str) -> "pl.Series":
    import polars as pl

    if isinstance(raw, pl.Series):
        return raw
    if library == "pyarrow":
        return pl.Series(raw)
    if library == "pandas":
        if hasattr(getattr(raw, "array", None), "_pa_array"):
            return pl.Series(raw.array.__arrow_array__())
        if getattr(raw.dtype, "tz", None):
            raw = getattr(raw, "array", raw).tz_convert(None)
        raw = raw.to_numpy() if raw.dtype.kind in "mM" else raw.to_numpy(dtype=object, na_value=None)
    if isinstance(raw, np.ndarray):
        if raw.ndim != 1:
            raise InputError(f"Column {name!r} must have one value per row, not the shape {raw.shape}.")
        if raw.dtype.kind in "mM":
            unit = "D" if raw.dtype == "datetime64[D]" else "us"
            return pl.Series(raw.astype(f"{raw.dtype.kind}8[{unit}]"))
        raw = raw.tolist()
    return _from_objects(name, list(raw))


def _from_objects(name: str, values: list[Any]) -> "pl.Series":
    """Python values: one type where they share one, and text where they do not."""
    import polars as pl

    types = set(map(type, values)) - {type(None)}
    if not types <= {str} and not types <= {int}:
        values = [_python_value(each) for each in values]
        types = set(map(type, values)) - {type(None)}
    if types == {dt.date, dt.datetime}:
        return pl.Series(values, dtype=pl.Datetime("us"), strict=False)
    if len(types) <= 1:
        series = pl.Series(values, strict=False)
        if types == {int} and series.null_count() > values.count(None):
            raise _too_large(name)
        return series
    if types == {int, float}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    return pl.Series([None if each is None else str(each) for each in values], dtype=pl.String)


def _python_value(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    elif isinstance(value, np.generic):
        value = float(value) if isinstance(value, np.floating) else value.item()
    elif isinstance(value, Decimal):
        value = int(value) if value.as_tuple().exponent == 0 else float(value)
    if (isinstance(value, float) and math.isnan(value)) or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, dt.datetime):
        value = value.to_pydatetime(warn=False) if hasattr(value, "to_pydatetime") else value
        return value.astimezone(dt.UTC).replace(tzinfo=None) if value.tzinfo else value
    if hasattr(value, "to_pytimedelta"):
        return value.to_pytimedelta()
    return str(value) if type(value).__name__ in ("Interval", "Period", "UUID") else value


def _from_series(name: str, series: "pl.Series") -> Encoded:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return _from_numbers(name, series.to_numpy())
    if dtype in (pl.String, pl.Categorical, pl.Time):
        return _from_text(name, series.cast(pl.String))
    if isinstance(dtype, pl.Enum):
        return Column(name, "category", tuple(dtype.categories.to_list())), _codes(series, dtype.categories)
    if dtype == pl.Boolean:
        return Column(name, "boolean", (False, True)), series.cast(pl.Float32).to_numpy()
    if dtype == pl.Duration:
        return Column(name, "number"), (series.dt.total_microseconds() / 1e6).to_numpy()
    if dtype in (pl.Int128, pl.UInt128) or (isinstance(dtype, pl.Decimal) and dtype.scale == 0):
        if (narrow := series.cast(pl.Int64, strict=False)).null_count() == series.null_count():
            return _from_series(name, narrow)
        if series.cast(pl.Float64).n_unique() < series.n_unique():
            raise _too_large(name)
    if dtype.is_decimal() or dtype in (pl.Null, pl.Int128, pl.UInt128):
        return Column(name, "number"), series.cast(pl.Float64).to_numpy()
    kind: Kind = "date" if dtype == pl.Date else "datetime" if dtype == pl.Datetime else "integer"
    if kind != "integer":
        series = series.dt.epoch("d" if kind == "date" else "us")
        if not series.is_between(*DATE_RANGES[kind]).all():
            raise InputError(f"Column {name!r} holds a date outside the years 1 to 9999. Blank it, or ignore it.")
    elif not dtype.is_integer():
        raise InputError(f"Column {name!r} holds {dtype} values, which a tree cannot split. Convert or ignore it.")
    blank = series.is_null().to_numpy() if series.null_count() else None
    return _from_whole_numbers(name, kind, series.fill_null(0).to_numpy(), blank)


def _codes(series: "pl.Series", levels: "pl.Series") -> np.ndarray:
    """NaN for a value that is not among the levels."""
    import polars as pl

    codes = series.cast(pl.Enum(levels), strict=False).to_physical()
    return codes.cast(pl.Float32 if len(levels) < 2**24 else pl.Float64).to_numpy()


def _from_text(name: str, series: "pl.Series") -> Encoded:
    """Finding the levels costs as much as numbering the rows, so a sample guesses them if it repeats itself a lot."""
    sample = series.gather_every(len(series) // 4000 + 1)
    levels = sample.unique()
    levels = (series.unique() if len(series) > len(sample) < 20 * len(levels) else levels).drop_nulls().sort()
    codes = _codes(series, levels)
    if np.count_nonzero(missed := np.isnan(codes)) > series.null_count():
        rest = series.gather(missed.nonzero()[0])
        guessed, levels = levels, levels.clone().append(rest.unique().drop_nulls()).sort()
        codes = _recoded(codes, _codes(guessed, levels).tolist())
        codes[missed] = _codes(rest, levels)
    return Column(name, "category", tuple(levels.to_list())), codes


def _parsed(column: Column, found: Column, codes: np.ndarray) -> np.ndarray:
    """Text where training had numbers or dates: a typed row, or a frame that was read as text."""

    def parse(level: Level) -> Any:
        text = str(int(level) if isinstance(level, bool) else level).strip()
        try:
            if not text:
                return None
            if column.kind in ("date", "datetime"):
                return dt.datetime.fromisoformat(text)
            return int(text) if text.lstrip("+-").isdigit() else float(text)
        except ValueError:
            raise InputError(
                f"Column {column.name!r} held {column.kind}s in training, but holds {level!r} here."
            ) from None

    positions = np.fmin(codes, len(found.levels)).astype(np.intp)
    used = np.bincount(positions, minlength=len(found.levels) + 1)
    parsed = [parse(level) if used[at] else None for at, level in enumerate(found.levels)]
    return conform(column, [*parsed, None])[positions]
