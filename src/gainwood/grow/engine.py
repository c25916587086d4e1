"""What stays the same while trees grow on one table: its sorted lists, the scoring rules and the threads."""

from collections.abc import Callable

import numpy as np

from gainwood.errors import InputError
from gainwood.grow.methods import Recipe
from gainwood.grow.sorting import sorted_lists
from gainwood.kernels import layout
from gainwood.kernels.divide import describe_classes, describe_numbers
from gainwood.kernels.layout import Generation, Rules
from gainwood.kernels.levels import Scratch
from gainwood.kernels.score import N_SUMS
from gainwood.table.dataset import Dataset
from gainwood.table.schema import Column
from gainwood.workers import Workers

IMPURITIES = {
    "entropy": layout.ENTROPY,
    "gain_ratio": layout.ENTROPY,
    "gini": layout.GINI,
    "squared_error": layout.SQUARED_ERROR,
}
#: What `auto` charges a column for its search, in bits: per doubling of its cuts, and per level past the second.
CUT_CHARGE, LEVEL_CHARGE = 0.25, 0.5
#: One kernel call takes about this many slots, if there are that many to share out.
SLOTS_PER_CALL = 20_000
NO_WEIGHTS = np.empty(0)


def scoring_rules(columns: tuple[Column, ...], recipe: Recipe, most_rows: int) -> Rules:
    """`most_rows` bounds the nodes that will be scored without weights."""
    method, impurity = recipe.rules, IMPURITIES[recipe.criterion]
    signs = dict.fromkeys(recipe.increasing, 1) | dict.fromkeys(recipe.decreasing, -1)
    by_levels = layout.BY_LEVEL if method.multiway else layout.BY_SUBSET
    unordered = [each.has_levels and not each.ordered and each.name not in signs for each in columns]
    n_log_n = np.arange(most_rows + 1 if impurity == layout.ENTROPY else 1, dtype=np.float64)
    n_log_n[1:] *= np.log2(n_log_n[1:])
    return Rules(
        impurity=impurity,
        by_ratio=recipe.criterion == "gain_ratio" and not method.c45,
        c45=method.c45,
        min_leaf=min(recipe.min_leaf, layout.MAX_SLOTS),
        cut_charge=CUT_CHARGE * method.self_tuning,
        level_charge=LEVEL_CHARGE * method.self_tuning,
        n_log_n=n_log_n,
        kind=np.where(unordered, by_levels, layout.BY_THRESHOLD).astype(np.int8),
        direction=np.array([signs.get(each.name, 0) for each in columns], np.int8),
    )


def new_scratch(most_levels: int, n_classes: int) -> Scratch:
    width = max(n_classes + 1, 2)
    n_rows, order, branch = np.zeros((3, most_levels), np.int64)
    table, key = np.empty((most_levels, width)), np.empty(most_levels)
    return Scratch(np.zeros((N_SUMS, width + 8)), table, n_rows, key, order, branch)


class Engine:
    def __init__(self, data: Dataset, recipe: Recipe, workers: Workers) -> None:
        check_slots(data.n_rows)
        self.data, self.recipe, self.workers = data, recipe, workers
        self.tagged = data.n_classes == 2 and data.weights is None
        tags = data.y.astype(np.uint8) * np.uint8(layout.SECOND_CLASS) if self.tagged else None
        self.lists = sorted_lists(data.values, data.n_rows, workers, tags)
        self.rules = scoring_rules(data.columns, recipe, data.n_rows)
        most_levels = min(max(len(each.levels) for each in data.columns), data.n_rows) + 1
        self.scratch = [new_scratch(most_levels, data.n_classes) for _ in range(workers.threads)]
        self._y = np.require(data.y, requirements=["C", "W"])

    def new_generation(self, n_nodes: int, n_slots: int, weighted: bool, tagged: bool = False) -> Generation:
        """Unfilled, but for the end of its slots."""
        check_slots(n_slots)
        n_classes = self.data.n_classes
        start = np.empty(n_nodes + 1, np.int64)
        start[-1] = n_slots
        return Generation(
            start,
            np.empty(n_slots, np.uint32),
            np.empty(n_slots) if weighted else NO_WEIGHTS,
            np.empty(n_slots if n_classes else 0, np.uint16),
            np.empty(n_slots),
            np.empty((n_nodes, max(n_classes + 1, 2))),
            np.empty(n_nodes, np.int32),
            np.empty(n_nodes),
            np.empty(n_nodes),
            np.empty((n_nodes, n_classes or 2)),
            tagged and not weighted,
        )

    def describe(self, nodes: Generation, start: int, stop: int) -> None:
        """Fill in a range of nodes that have their rows and weights."""
        if n_classes := self.data.n_classes:
            describe_classes(nodes, self._y, self.rules.impurity, np.empty(n_classes, np.int64), start, stop)
        else:
            describe_numbers(nodes, self._y, start, stop)

    def in_stretches(self, work: Callable[[int, int, int], None], offset: np.ndarray) -> None:
        """Share out items, whose slots begin at `offset`, as calls of `work(start, stop, thread)`."""
        n_items, n_slots = len(offset) - 1, offset.item(-1)
        if n_slots < 2 * SLOTS_PER_CALL:
            return work(0, n_items, 0)
        step = max(SLOTS_PER_CALL, n_slots // (8 * self.workers.threads))
        ends = sorted({0, *offset.searchsorted(np.arange(step, n_slots, step)).tolist(), n_items})
        return self.workers.each(lambda at, thread: work(ends[at], ends[at + 1], thread), range(len(ends) - 1), n_slots)


def check_slots(n_slots: int) -> None:
    if n_slots > layout.MAX_SLOTS:
        raise InputError(f"One machine can grow a tree on at most {layout.MAX_SLOTS:,} rows. Use a cluster.")
