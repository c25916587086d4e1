"""Exporting a tree of 10,000 leaves, beside scikit-learn's export_text. Each export starts a new process."""

import subprocess
import sys
import tempfile
from pathlib import Path

from sklearn.tree import DecisionTreeClassifier, export_text

import gainwood as gw
from benchmarks import timing
from benchmarks.workloads import numbers

LEAVES = 10_000
#: Seconds that an export may take beyond export_text.
ALLOWANCE = 1.0

# The clock takes in the exporter's imports, but not the loading of the model.
TRIAL = """
import sys, time, gainwood
model = gainwood.load(sys.argv[1])
started = time.perf_counter()
model.{}
print(time.perf_counter() - started, "numba" in sys.modules)
"""
EXPORTS = (
    "to_sql()",
    "to_sql('sqlite')",
    "to_sql('postgres')",
    "to_sql(output='leaf')",
    "to_sql(output='probabilities')",
    "to_python()",
    "to_onnx()",
    "to_dot()",
)


def trial(export: str, model: Path) -> timing.Timed:
    command = [sys.executable, "-c", TRIAL.format(export), model]
    seconds, numba = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    return timing.Timed(float(seconds), numba == "True")


def main() -> None:
    given = timing.options(__doc__, scale=False).parse_args()
    timing.print_machine("sklearn", "sqlglot", "onnx")
    rows = numbers(200_000)
    model = gw.fit(rows.table, rows.target, method="cart", prune=False, max_leaves=LEAVES, validate=False, audit=False)
    peer = DecisionTreeClassifier(max_leaf_nodes=LEAVES, random_state=0).fit(rows.table, rows.target)
    theirs = timing.best_of(lambda: export_text(peer, max_depth=peer.get_depth()), given.repeats).seconds
    print(f"{model.tree.n_leaves:,} leaves, and {peer.get_n_leaves():,} in sklearn's.")
    print(f"export_text takes {timing.duration(theirs)}.\n")
    table = []
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        for export in EXPORTS:
            ours = timing.best_run(lambda export=export: trial(export, path), given.repeats)
            ratio = timing.at_most(ours.seconds / (theirs + ALLOWANCE), 1)
            table.append([export, timing.duration(ours.seconds), ratio, "YES" if ours.result else "no"])
    timing.print_table(["export", "time", "of export_text + 1 s", "imports Numba"], table)


if __name__ == "__main__":
    main()
