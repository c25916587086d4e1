"""The decorators that every kernel uses."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

#: A cast. Around a constant it also keeps Numba from compiling a `part` once more for that very number.
int64 = cast(Callable[[Any], int], np.int64)

# Numba's cache watches only a kernel's own file, so the cache files are named after all of them.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]

# Kernels never allocate. Without Numba's runtime they count no references either, which threads would fight over.
_SETTINGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk where there is somewhere to write."""
    function.__qualname__ += f"_{_VERSION}"
    try:
        return cast(Function, numba.njit(cache=True, **_SETTINGS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_SETTINGS)(function))


def part(function: Function) -> Function:
    """Compile a function that only kernels call. Its code ends up inside theirs."""
    settings: dict[str, Any] = {**_SETTINGS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**settings)(function))


def passage(function: Function) -> Function:
    """A `part` that mostly calls others. It is pasted into its caller, or they would be optimised once more in it."""
    return cast(Function, numba.njit(inline="always", **_SETTINGS)(function))


class _FirstRunNotice(event.Listener):
    def __init__(self) -> None:
        self.wanted = True

    def on_start(self, started: event.Event) -> None:
        if self.wanted and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.wanted = False
            print("Compiling for this machine, which takes a few seconds the first time...", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


if sys.stderr and (sys.stderr.isatty() or "gainwood.cli" in sys.modules):
    event.register("numba:compile", _FirstRunNotice())
