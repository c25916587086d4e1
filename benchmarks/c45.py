"""c45 beside Weka's J48, both with their defaults. Weka's time is its own figure for the build."""

import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import gainwood as gw
from benchmarks import timing
from benchmarks.workloads import STANDARD, Rows, as_polars

#: Each table's workload, and the lead over Weka that is aimed at.
TABLES = {"200k": ("200k-full-f64", 10), "flights": ("flights", 3), "fars": ("fars", 3)}


def write_arff(rows: Rows, path: Path) -> None:
    """Levels are written as their numbers in sorted order, so that nothing needs quoting."""
    frame = as_polars(rows.table) if isinstance(rows.table, np.ndarray) else rows.table
    frame = frame.with_columns(target=pl.Series(rows.target).cast(pl.String))
    lines = ["@relation table"]
    for at, column in enumerate(frame):
        levels = ",".join(map(str, range(1, column.n_unique() + 1))) if column.dtype == pl.String else ""
        lines.append(f"@attribute x{at} {f'{{{levels}}}' if levels else 'numeric'}")
    cells = frame.with_columns(pl.col(pl.String).rank("dense")).write_csv(include_header=False, null_value="?")
    path.write_text("\n".join([*lines, "@data", cells]))


def j48(jar: Path, arff: Path) -> timing.Timed:
    """The time that Weka reports for building its tree, and the leaves."""
    java = ["java", "-Xmx12g", "-Xss256m", "-Duser.language=en", "-cp", jar]
    command = [*java, "weka.classifiers.trees.J48", "-t", arff, "-no-cv"]
    ran = subprocess.run(command, capture_output=True, text=True)
    seconds = re.search(r"Time taken to build model: ([\d.]+)", ran.stdout)
    if not seconds:
        raise SystemExit(f"Weka built no tree:\n{ran.stderr}")
    return timing.Timed(float(seconds[1]), int(re.search(r"Number of Leaves\s*:\s*(\d+)", ran.stdout)[1]))


def c45(rows: Rows) -> "gw.Model":
    return gw.fit(rows.table, rows.target, method="c45", validate=False, audit=False)


def main() -> None:
    parser = timing.options(__doc__)
    parser.add_argument("--tables", nargs="+", choices=list(TABLES), default=list(TABLES))
    parser.add_argument("--jar", type=Path, default=Path("/usr/share/java/weka.jar"), help="Weka's jar file")
    given = parser.parse_args()
    if not (given.jar.exists() and shutil.which("java")):
        parser.error("this needs Java and Weka. On Debian: apt-get install weka")
    timing.print_machine(scale=given.scale)
    table = []
    for name in given.tables:
        workload, target = TABLES[name]
        if not STANDARD[workload].available:
            print(f"{name}: left out, as its table is not in ../shared/speed.\n")
            continue
        rows, _ = STANDARD[workload].load(given.scale)
        c45(rows)
        ours = timing.best_of(partial(c45, rows), given.repeats)
        with tempfile.TemporaryDirectory() as folder:
            write_arff(rows, arff := Path(folder, "table.arff"))
            theirs = timing.best_run(partial(j48, given.jar, arff), given.repeats)
        table.append(
            [
                "{}, {:,} × {}".format(name, *rows.table.shape),
                *(timing.duration(ours.seconds), f"{ours.result.tree.n_leaves:,}"),
                *(timing.duration(theirs.seconds), f"{theirs.result:,}"),
                timing.at_least(theirs.seconds / ours.seconds, target),
            ]
        )
    timing.print_table(["table", "c45", "leaves", "J48", "leaves", "lead"], table)


if __name__ == "__main__":
    main()
