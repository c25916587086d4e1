"""A file to a typed Polars frame."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from gainwood.atomic import PathLike
from gainwood.errors import InputError
from gainwood.table.schema import Column, Reading


@dataclass(frozen=True)
class FileTable:
    frame: pl.DataFrame
    #: What the file turned out to be; a model keeps it to settle what a later file leaves open.
    reading: Reading
    #: How the table was read, in a line or two, then anything that was assumed or joined.
    notes: tuple[str, ...] = ()
    #: Per column, the spellings that were joined to a level.
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)


def read_for_training(
    path: PathLike, reading: Reading, *, categorical: Collection[str] = (), ignore: Collection[str] = ()
) -> FileTable:
    """Every column, typed by its contents."""
    frame = _load(path)
    if Path(path).suffix != ".parquet":
        frame = frame.with_columns(_typed(cells) for cells in frame if cells.name not in categorical)
    return FileTable(frame, reading)


def read_for_model(
    path: PathLike, reading: Reading, columns: Sequence[Column], trained: Reading | None
) -> FileTable:
    """Every row, with `columns` in the types that they had in training and the rest as they stand."""
    frame = _load(path)
    present = [column for column in columns if frame.schema.get(column.name) == pl.String]
    typed = [
        c.name for c in present if not (c.kind == "category" and isinstance(next(iter(c.levels), ""), str))
    ]
    return FileTable(frame.with_columns(_typed(frame[name]) for name in typed), reading)


def _load(path: PathLike) -> pl.DataFrame:
    try:
        with Path(path).open("rb") as file:
            if Path(path).suffix == ".parquet":
                return pl.read_parquet(file)
            return pl.read_csv(file, infer_schema=False).with_columns(pl.all().replace("", None))
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error


def _typed(cells: pl.Series) -> pl.Series:
    if cells.str.contains(r"^0\d+$").any():
        return cells
    for typed in (
        cells.cast(pl.Int64, strict=False),
        cells.cast(pl.Float64, strict=False),
        cells.str.to_date("%Y-%m-%d", strict=False),
    ):
        if typed.null_count() == cells.null_count():
            return typed
    return cells
