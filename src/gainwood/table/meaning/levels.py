"""Text as levels: which spellings count as the same one."""

import polars as pl

from gainwood.table.meaning.cells import Values
from gainwood.table.schema import Column

_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


def _keys(text: pl.Series, keep_case: bool) -> pl.Series:
    """Equal for texts that look the same: however an accent or a space is stored, and in any letter case."""
    keys = text.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
    if keep_case:
        return keys
    full_width = keys.str.contains("[\uff01-\uff5e]").fill_null(False)
    if full_width.any():
        keys = keys.str.normalize("NFKC").zip_with(full_width, keys)
    return keys.str.to_lowercase()


def with_full_stop(values: Values) -> str | None:
    """A level such as `yes.` beside `yes`."""
    stopped = values.text.filter(values.text.str.ends_with(".").fill_null(False))
    if stopped.is_empty():
        return None
    twins = stopped.filter(stopped.str.strip_suffix(".").is_in(values.text.implode()))
    return twins.sort()[0] if len(twins) else None


def joined(values: Values, keep_case: bool) -> tuple[pl.Series, dict[str, str]]:
    """The column with each level in its most common spelling, and the spellings that gave way."""
    levels, keys = values.text, _keys(values.text, keep_case)
    if keys.n_unique() < levels.n_unique():
        counts = values.cells.rename("written").value_counts()
        levels = (
            pl.DataFrame({"written": values.written, "text": levels, "key": keys})
            .join(counts, on="written", how="left", maintain_order="left")
            .with_columns(pl.col("count").sum().over("text"))
            .select(pl.col("text").sort_by("count", "text").last().over("key"))
            .to_series()
        )
    if levels.equals(values.written):
        return values.cells, {}
    changed = levels != values.written
    spellings = sorted(zip(values.written.filter(changed), levels.filter(changed), strict=True))
    return values.spread(levels), dict(spellings)


def as_known(values: Values, column: Column, keep_case: bool) -> pl.Series:
    """The column in the spellings of a model's text levels. A level that the model never met stays."""
    known = {**column.spellings, **{level: level for level in column.levels if isinstance(level, str)}}
    spellings = pl.Series(list(known), dtype=pl.String)
    levels = pl.Series(list(known.values()), dtype=pl.String)
    if values.written.is_in(spellings.implode()).all() and not column.spellings:
        return values.cells
    # A model from a frame may tell `a` from `A`; a third spelling then matches neither.
    by_key = (
        pl.DataFrame({"key": _keys(spellings.str.strip_chars(), keep_case), "level": levels})
        .unique()
        .unique("key", keep="none")
    )

    def lookup(text: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
        return text.replace_strict(old, new, default=None, return_dtype=pl.String)

    matches = (
        lookup(values.written, spellings, levels),
        lookup(values.text, spellings, levels),
        lookup(_keys(values.text, keep_case), by_key["key"], by_key["level"]),
        values.text,
    )
    return values.spread(pl.select(pl.coalesce(*matches)).to_series())


def as_booleans(values: Values) -> pl.Series:
    """Anything that is neither true nor false is an unseen level, which goes where a blank goes."""
    truths = values.text.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    return values.spread(truths)
