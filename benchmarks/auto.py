"""The default method, with its tuning, validation and audit, beside one untuned scikit-learn fit."""

from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import gainwood as gw
from benchmarks import timing
from benchmarks.workloads import MadeUp, Rows

#: The options of each fit, and the lead over scikit-learn that is aimed at.
FITS = {"auto, tuning only": ({"validate": False, "audit": False}, 3), "auto, validated and audited": ({}, 1)}


def main() -> None:
    given = timing.options(__doc__).parse_args()
    timing.print_machine("sklearn", scale=given.scale)
    training, held_out = MadeUp(200_000).load(given.scale)

    def figures(run: timing.Timed, leaves: int) -> list[str]:
        accuracy = np.mean(run.result.predict(held_out.table) == held_out.target)
        return [timing.duration(run.seconds), f"{leaves:,}", f"{accuracy:.3f}"]

    def fit(rows: Rows, options: dict[str, bool]) -> "gw.Model":
        return gw.fit(rows.table, rows.target, **options)

    tree = DecisionTreeClassifier(random_state=0)
    peer = timing.best_of(lambda: tree.fit(training.table, training.target), given.repeats)
    table = [["sklearn, untuned", *figures(peer, tree.get_n_leaves()), ""]]
    for name, (options, target) in FITS.items():
        fit(training, options)
        ours = timing.best_of(partial(fit, training, options), given.repeats)
        lead = timing.at_least(peer.seconds / ours.seconds, target)
        table.append([name, *figures(ours, ours.result.tree.n_leaves), lead])
    timing.print_table([f"{len(training.target):,} × 28", "time", "leaves", "held-out accuracy", "lead"], table)


if __name__ == "__main__":
    main()
