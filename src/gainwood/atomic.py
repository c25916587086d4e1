"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gainwood.errors import InputError

PathLike = str | os.PathLike[str]


def refuse_overwrite(output: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Raise if `output` is one of `inputs` under any name."""
    path = Path(output).expanduser()
    for source in filter(None, inputs):
        if path.exists() and Path(source).exists() and path.samefile(source):
            raise InputError(f"{output} is also an input, and would be lost. Choose another output file.")


@contextmanager
def replacing(output: PathLike) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `output` only once the block has finished."""
    path = Path(output).expanduser()
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must be written to, not replaced
            with path.open("wb") as file:
                yield file
            return
        path = path.resolve()
        draft = path.with_name(f".gainwood-{uuid.uuid4().hex}")
        try:
            with draft.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror or error}.") from error


def write_file(output: PathLike, content: str | bytes) -> None:
    """Write text as UTF-8, or bytes, atomically."""
    with replacing(output) as file:
        file.write(content.encode() if isinstance(content, str) else content)
