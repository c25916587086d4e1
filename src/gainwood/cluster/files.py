"""A path, a folder or a pattern as partitions. Each is read by a worker, as one machine would read a file."""

import os
import posixpath
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import fsspec
import polars as pl
import pyarrow.parquet as pq
from dask.utils import natural_sort_key

from gainwood.cluster.partitions import Partition
from gainwood.cluster.pool import Pool, task
from gainwood.errors import InputError
from gainwood.options import Options
from gainwood.table.files import FileTable, read_for_training
from gainwood.table.formats.arff import is_arff
from gainwood.table.formats.grid import unreadable
from gainwood.table.schema import Reading
from gainwood.table.source import Source

#: The conventions of a text file are taken from its first this many bytes.
HEAD_BYTES = 2**20
#: A quotation mark that stays open for this many lines is taken for part of a cell, as in 12".
LONGEST_CELL_LINES = 1_000


class Cut(NamedTuple):
    """Rows of a Parquet file, or bytes of any other."""

    start: int
    size: int
    first_line: int = 1


@dataclass(frozen=True)
class File:
    url: str
    is_parquet: bool
    cuts: list[Cut]
    reading: Reading
    #: The line that names the columns, which every part but the first lacks.
    header: bytes = b""


@dataclass(frozen=True)
class Reader:
    target: str
    options: Options
    #: About the size of a partition.
    part_bytes: int
    #: Whether folders named like year=2024 stand for columns.
    hive: bool

    def planned(self, url: str, reading: Reading) -> File:
        try:
            with fsspec.open(url, expand=False) as opened:
                head = opened.read(min(HEAD_BYTES, self.part_bytes))
                if head[:4] == b"PAR1" and b"\0" in head[:4096]:
                    return File(url, True, self._row_groups(opened, url), reading)
                size = opened.seek(0, os.SEEK_END)
                if size > self.part_bytes and _is_a_row_per_line(head):
                    return self._in_lines(opened, url, head, reading)
        except OSError as error:
            reason = error.strerror or error
            raise InputError(f"A worker cannot read {url}: {reason}. All workers must see the files.") from error
        return File(url, False, [Cut(0, size)], reading)

    def read(self, file: File, cut: Cut) -> Source:
        if file.is_parquet:
            scan = pl.scan_parquet(file.url, glob=False, hive_partitioning=self.hive)
            frame = scan.slice(cut.start, cut.size).collect()
            return Source(frame.columns, frame.height, frame.to_series, reading=file.reading)
        with fsspec.open(file.url, expand=False) as opened:
            opened.seek(cut.start)
            content = (file.header if cut.start else b"") + opened.read(cut.size)
        read = self._parsed(content, file.url, file.reading)
        frame = read.frame
        details: Any = {"reading": read.reading, "notes": read.notes[1:], "spellings": read.spellings}
        return Source(frame.columns, frame.height, frame.to_series, **details)

    def _parsed(self, content: bytes, url: str, reading: Reading) -> FileTable:
        as_levels = (*self.options.categorical, *self.options.ordered)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, posixpath.basename(url))
            path.write_bytes(content)
            return read_for_training(
                path, reading, categorical=as_levels, ignore=self.options.ignore, target=self.target
            )

    def _row_groups(self, opened: BinaryIO, url: str) -> list[Cut]:
        try:
            metadata = pq.read_metadata(opened)
        except ValueError as error:
            raise unreadable(posixpath.basename(url), "Parquet", error) from error
        cuts, most = [Cut(0, 0)], self.part_bytes // (4 * metadata.num_columns or 1)
        for group in range(metadata.num_row_groups):
            (start, size, _), n_rows = cuts[-1], metadata.row_group(group).num_rows
            cuts[-1:] = (
                [cuts[-1], Cut(start + size, n_rows)] if size and size + n_rows > most else [Cut(start, size + n_rows)]
            )
        return cuts

    def _in_lines(self, opened: BinaryIO, url: str, head: bytes, reading: Reading) -> File:
        opened.seek(0)
        first = self._parsed(_whole_rows(opened, len(head)), url, reading)
        header = b""
        if first.reading.header and first.reading.separator:  # there may be a title above it
            names = [name.encode() for name in first.frame.columns]
            lines = head.splitlines(keepends=True)[:100]
            header = max(lines, key=lambda line: sum(name in line for name in names))
        cuts, start, line = [], opened.seek(0), 1
        while block := _whole_rows(opened, self.part_bytes):
            cuts.append(Cut(start, len(block), line))
            start, line = start + len(block), line + block.count(b"\n")
        return File(url, False, cuts, first.reading, header)


def _is_a_row_per_line(head: bytes) -> bool:
    """Packed files, workbooks and UTF-16 hold zero bytes. ARFF and a JSON array cannot be cut either."""
    return b"\0" not in head and b"\n" in head and not is_arff(head) and not head.lstrip().startswith(b"[")


def _whole_rows(opened: BinaryIO, size: int) -> bytes:
    """A little more than `size` bytes, up to a line break that is not inside a quoted cell."""
    lines = [opened.read(size) + opened.readline()]
    plain_end, inside = opened.tell(), lines[0].count(b'"') % 2
    while inside and len(lines) < LONGEST_CELL_LINES and (line := opened.readline()):
        lines.append(line)
        inside ^= line.count(b'"') % 2
    if inside:
        opened.seek(plain_end)
        return lines[0]
    return b"".join(lines)


def find_files(path: Any) -> list[str]:
    """In their natural order. In a folder, names that start with . or _ are not data."""
    if path == "-":
        raise InputError("The workers of a cluster cannot read standard input. Give a file.")
    try:
        system, pattern = fsspec.core.url_to_fs(os.fspath(path))
        if system.isfile(pattern):
            found = [pattern]
        elif system.isdir(pattern):
            found = [each for each in system.find(pattern) if not _is_hidden(each.removeprefix(pattern))]
        else:
            found = [name for name, info in system.glob(pattern, detail=True).items() if info["type"] != "directory"]
    except (ImportError, OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}.") from error
    if not found:
        raise InputError(f"There is no file that matches {path}. Check the name and the folder.")
    urls = found if "file" in system.protocol else map(system.unstrip_protocol, found)
    return sorted(urls, key=natural_sort_key)


def _is_hidden(path: str) -> bool:
    return any(part.startswith((".", "_")) and "=" not in part for part in path.split("/"))


def file_partitions(urls: list[str], target: str, options: Options, reading: Reading, pool: Pool) -> list[Partition]:
    folder = posixpath.dirname(os.path.commonprefix(urls))  # noqa: RUF071
    names = [url.removeprefix(folder).lstrip("/") for url in urls]
    reader = Reader(target, options, pool.part_bytes // 2, any("=" in posixpath.dirname(name) for name in names))
    files = pool.results([task(reader.planned, url=url, reading=reading) for url in urls])
    return [
        Partition(_name(name, file, cut), partial(reader.read, replace(file, cuts=[]), cut))
        for name, file in zip(names, files, strict=True)
        for cut in file.cuts
    ]


def _name(name: str, file: File, cut: Cut) -> str:
    if not cut.start:
        return name
    return f"{name} from row {cut.start + 1:,}" if file.is_parquet else f"{name} from line {cut.first_line:,}"
