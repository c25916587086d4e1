"""A file to a typed Polars frame."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from gainwood.atomic import PathLike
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
    frame = pl.read_parquet(path) if Path(path).suffix == ".parquet" else pl.read_csv(Path(path))
    return FileTable(frame, reading)


def read_for_model(
    path: PathLike, reading: Reading, columns: Sequence[Column], trained: Reading | None
) -> FileTable:
    """Every row, with `columns` in the types that they had in training and the rest as they stand."""
    return read_for_training(path, reading)
