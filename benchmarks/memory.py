"""Peak memory of a fit, above that of its input, each in a fresh process. Linux only."""

import multiprocessing
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import gainwood as gw
from benchmarks import timing
from benchmarks.peers import unpruned_cart
from benchmarks.workloads import Rows, numbers

TARGET_BYTES_PER_CELL = 12
FITS = {
    "cart to depth 8": lambda rows: unpruned_cart(rows, 8),
    "cart in full": lambda rows: unpruned_cart(rows, None),
    "default fit": lambda rows: gw.fit(rows.table, rows.target),
}


def _status_bytes(name: str) -> int:
    return 1024 * int(re.search(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])


def _rise(fit: str, dtype: str, folder: Path) -> int:
    FITS[fit](numbers(2_000, dtype=dtype))
    rows = Rows(np.load(folder / "table.npy"), np.load(folder / "target.npy"))
    before = _status_bytes("VmRSS")
    FITS[fit](rows)
    return _status_bytes("VmHWM") - before


def peak_bytes(fit: str, rows: Rows) -> int:
    """Resident memory at its highest, less what the libraries and the input held before the fit."""
    dtype = rows.table.dtype.name
    FITS[fit](rows.part(slice(200_000)))  # compiling here keeps the compiler out of the measured process
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "table.npy"), rows.table)
        np.save(Path(folder, "target.npy"), rows.target)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(_rise, fit, dtype, Path(folder)).result()


def main() -> None:
    parser = timing.options(__doc__, repeats=False)
    parser.add_argument("--fits", nargs="+", choices=list(FITS), default=list(FITS))
    given = parser.parse_args()
    timing.print_machine(scale=given.scale)
    count, table = round(1_000_000 * given.scale), []
    for dtype in ("float32", "float64"):
        rows = numbers(count, dtype=dtype)
        for fit in given.fits:
            peak = peak_bytes(fit, rows)
            per_cell = peak / rows.table.size
            verdict = "met" if per_cell <= TARGET_BYTES_PER_CELL else "MISSED"
            table.append([fit, dtype, f"{peak / 1e6:,.0f} MB", f"{per_cell:.1f}", verdict])
    header = [f"{count:,} × 28", "input", "peak above it", "bytes per cell", f"at most {TARGET_BYTES_PER_CELL}"]
    timing.print_table(header, table)


if __name__ == "__main__":
    main()
