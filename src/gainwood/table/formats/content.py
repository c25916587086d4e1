"""A file's bytes, and those bytes as UTF-8."""

import codecs
import math
import mmap
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gainwood.atomic import PathLike
from gainwood.errors import InputError
from gainwood.table.formats.grid import Request, unreadable

_BLOCK = 1 << 18
#: Tables in Windows-1252 score under 1; Cyrillic or Chinese read as Windows-1252 scores about 2.
_GARBLED = 1.5
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_ENCODING_NAMES = {"cp1252": "Windows-1252", "utf-8-sig": "UTF-8"}


@dataclass(frozen=True)
class Content:
    data: bytes | mmap.mmap
    #: Set while `data` is exactly this file, so that Polars can map it too.
    path: Path | None = None

    @property
    def source(self) -> Path | bytes:
        return self.path or bytes(self.data)

    def blocks(self, overlap: int = 0) -> Iterator[tuple[int, np.ndarray]]:
        """Pieces that fit the processor's cache, with their offsets."""
        whole = np.frombuffer(self.data, np.uint8)
        return ((at, whole[at : at + _BLOCK + overlap]) for at in range(0, len(whole), _BLOCK))


@contextmanager
def _opening(name: PathLike) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"There is no file {name}. Check the name and the folder.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def load(path: PathLike, name: str) -> Content:
    """The bytes of a file or, for `-`, of standard input; unpacked if they are gzipped."""
    with _opening(path):
        file = Path(path).expanduser().absolute()
        if path == "-":
            content = Content(sys.stdin.buffer.read())
        elif file.is_file() and file.stat().st_size > _BLOCK:
            with file.open("rb") as opened:
                content = Content(mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ), file)
        else:
            content = Content(file.read_bytes())
    if content.data[:2] == b"\x1f\x8b":
        import gzip

        try:
            content = Content(gzip.decompress(content.data))
        except (OSError, EOFError, zlib.error) as error:
            raise unreadable(name, "a gzipped file", error) from error
    return content


def as_utf8(content: Content, request: Request) -> tuple[Content, str | None]:
    """The same text in UTF-8, and the name of the encoding that it had if that was another."""
    try:
        encoding = codecs.lookup(request.reading.encoding or _detect(content, request)).name
        if encoding != "utf-8":
            content = Content(str(content.data, encoding).encode())
    except LookupError:
        raise InputError(
            f"There is no text encoding {request.reading.encoding!r}. Give one like utf-8 or cp1251."
        ) from None
    except UnicodeError:
        raise wrong_encoding(request.name, request.reading.encoding) from None
    head = content.data[:4096]
    if len(_CONTROLS.findall(head)) > max(2, len(head) // 10):
        raise wrong_encoding(request.name, request.reading.encoding)
    return content, None if encoding == "utf-8" else encoding


def encoding_name(encoding: str) -> str:
    return _ENCODING_NAMES.get(encoding, encoding.upper())


def wrong_encoding(name: str, encoding: str | None) -> InputError:
    return InputError(
        f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, nor a workbook or a "
        "Parquet file. If it is text, name its encoding with --encoding."
    )


def _detect(content: Content, request: Request) -> str:
    """ASCII cannot tell encodings apart, so the sample starts at the first line with anything else in it."""
    data = content.data
    if data[:1000].count(0) > len(data[:1000]) // 3:
        start, candidates = 0, ["utf_16", "utf_16_le", "utf_16_be"]
    else:
        first = next((at + int((block > 127).argmax()) for at, block in content.blocks() if block.max() > 127), None)
        if first is None:
            return "utf-8"
        start = data.rfind(b"\n", 0, first) + 1
        candidates = ["utf_8", "utf_16", request.trained.encoding or "cp1252"]
    end = start + _BLOCK
    while max(data[end - 2 : end], default=0) > 127:  # never cut a character in two
        end += 2

    from charset_normalizer import from_bytes

    # Its scores are made for prose, and a table of prices looks garbled to it. So valid UTF-8 always wins.
    found = from_bytes(data[start:end], cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False)
    best = min(found, key=lambda each: each.encoding != "utf_8", default=None)
    if best is None or (best.encoding == "cp1252" and best.chaos > _GARBLED):
        raise wrong_encoding(request.name, None)
    return best.encoding
