"""Numbers as people write them: 1,234.5  1.234,5  $12  12 %  (12)  1e-9."""

import re
from itertools import chain, compress

import polars as pl

from gainwood.table.meaning.cells import BLANK_WORDS, Rivals, Values

_SYMBOL = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₴₦₱%]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|zł|Kč|kr\.?)"
#: Whatever could be a number under some convention. Python and Polars read this pattern alike.
_LOOSE = (
    rf"^[-+−–(]?\s*(?:{_SYMBOL}\s*)?[-+−–(]?"
    rf"(?:[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?|(?i:inf|infinity))(?:\s?{_SYMBOL})?[-)]?(?:\s?{_SYMBOL})?$"
)
_LOOSE_PATTERN = re.compile(_LOOSE)
#: A point that cannot be a thousands separator, in text that is known to be a plain number.
_DECIMAL_POINT = r"\.(?:\d{0,2}|\d{4,})$|\..*[eE]|^[-+]?(?:0\d*|\d{4,})?\."
_DECIMAL_POINT_PATTERN = re.compile(_DECIMAL_POINT)
_WHOLE_PATTERN = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,17})")
_PLAIN_PATTERN = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def looks_like_number(cell: str) -> bool:
    return len(cell) < 100 and bool(_LOOSE_PATTERN.match(cell))


def plain_types(samples: list[list[str]], decimal: str | None) -> list[pl.DataType]:
    """The types that a CSV parser can give to columns which start with these filled cells."""
    whole = [bool(cells) and all(map(_WHOLE_PATTERN.fullmatch, cells)) for cells in samples]
    pointed = [
        not is_whole and all(map(_PLAIN_PATTERN.fullmatch, cells)) and "." in "".join(cells)
        for cells, is_whole in zip(samples, whole, strict=True)
    ]
    proven = any(map(_DECIMAL_POINT_PATTERN.search, chain.from_iterable(compress(samples, pointed))))
    points = decimal == "." or (decimal is None and proven)
    return [
        pl.Int64() if is_whole else pl.Float64() if points and has_point else pl.String()
        for is_whole, has_point in zip(whole, pointed, strict=True)
    ]


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The quick way, for numbers as programs write them. Floats show that the file has decimal points."""
    if not cells.head(100).cast(pl.Float64, strict=False).is_finite().any():
        return None
    numbers = cells.cast(pl.Int64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        words = cells.filter(numbers.is_null()).unique()
        if not words.str.strip_chars().str.to_lowercase().is_in(BLANK_WORDS).all():
            return None
    return numbers.fill_nan(None) if cells.head(1000).str.contains(_DECIMAL_POINT).any() else None


def are_codes(text: pl.Series) -> bool:
    """Whole numbers that would lose something as numbers: leading zeros, or digits past 64 bits."""
    odd = text.filter(text.str.contains(r"^(?:0[0-9]+|[0-9]{19,})$"))
    if odd.is_empty() or text.str.contains(r"\d[.,]\d").any():
        return False
    return odd.str.starts_with("0").any() or odd.cast(pl.Int64, strict=False).has_nulls()


def number_like(values: Values) -> pl.Series:
    return values.text.str.contains(_LOOSE).fill_null(False)


def symbols(values: Values) -> pl.Series:
    """The currency or per cent sign of each value that is a number."""
    return values.text.set(~number_like(values), None).str.extract(f"({_SYMBOL})")


def as_numbers(values: Values) -> Rivals:
    """Each value with a decimal point and with a decimal comma."""
    bare = (
        values.text.str.normalize("NFKC")
        .str.replace(rf"\s*{_SYMBOL}\s*", "")
        .str.replace(r"[−–]\s*", "-")
        .str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    )
    return Rivals("decimal", {".": _with_marks(bare, ".", ","), ",": _with_marks(bare, ",", ".")})


def _with_marks(bare: pl.Series, decimal: str, thousands: str) -> pl.Series:
    between = f"[{thousands}'’ ]"
    # The second form of grouping is India's: 12,34,567.
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    form = rf"^[-+]?(?:(?:{whole})?(?:[{decimal}][0-9]*)?|[0-9]*[{decimal}]?[0-9]*e[-+]?[0-9]+|inf|infinity)$"
    plain = bare.str.extract(f"(?i)({form})").str.replace_all(between, "").str.replace(",", ".", literal=True)
    floats, integers = plain.cast(pl.Float64, strict=False), plain.cast(pl.Int64, strict=False)
    return integers if integers.null_count() == floats.null_count() else floats


def unit_of(values: Values) -> str | None:
    """The `kg` of a column of many values like `12.5 kg`."""
    units = values.text.filter(values.filled).str.extract(r"^-?\d[\d.,]*\s?([\p{L}°][\p{L}/²³]{0,5})$")
    return units[0] if len(units) > 10 and units.n_unique() == 1 else None
