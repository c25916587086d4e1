"""The gain at every threshold of one column: the table that the grower's scan keeps only the best line of."""

from dataclasses import dataclass

import numpy as np

from gainwood.errors import InputError
from gainwood.grow.c45 import table_thresholds
from gainwood.grow.cuts import decimals_between, is_decimal, wholes_between
from gainwood.grow.engine import Engine
from gainwood.table.encode import is_blank

MOST_CELLS = 30_000_000


@dataclass(frozen=True, eq=False)
class Sweep:
    """By threshold, ascending. Thresholds that leave too few rows on one side are here too."""

    #: In the column's encoding.
    threshold: np.ndarray
    #: The weight of each class on either side or, for regression, the weight and the mean.
    left: np.ndarray
    right: np.ndarray
    #: The side that is better for the blanks, whose rows it includes. Under C4.5 they are on neither.
    blanks_left: np.ndarray
    weighted_impurity: np.ndarray
    gain: np.ndarray

    def __len__(self) -> int:
        return len(self.threshold)


def fits(engine: Engine, n_values: int) -> bool:
    return n_values * engine.data.n_classes <= MOST_CELLS


def sweep(engine: Engine, position: int, rows: np.ndarray, weights: np.ndarray | None) -> Sweep:
    """For some `rows` of the table, in a column of numbers or dates."""
    data, criterion = engine.data, engine.recipe.criterion
    values, y = data.values[position][rows], data.y[rows]
    weights = np.ones(len(rows)) if weights is None else weights
    filled = ~is_blank(values)
    distinct, ranks = np.unique(values[filled], return_inverse=True)
    if not fits(engine, len(distinct)):
        raise InputError(
            f"{data.columns[position].name!r} has too many values to list for {data.n_classes:,} classes. "
            "Select fewer rows."
        )
    group, n_groups = np.full(len(rows), len(distinct)), len(distinct) + 1
    group[filled] = ranks
    if n_classes := data.n_classes:
        sums = np.bincount(group * n_classes + y, weights, n_groups * n_classes).reshape(n_groups, n_classes)
    else:
        centre = np.average(y, weights=weights)
        sums = np.column_stack([np.bincount(group, weights * (y - centre) ** power, n_groups) for power in range(3)])
    by_value, blanks = sums[:-1], sums[-1] * (not engine.rules.c45)
    left, right = by_value.cumsum(axis=0)[:-1], by_value[::-1].cumsum(axis=0)[-2::-1]
    scored = by_value.sum(axis=0) + blanks
    before, tolerance = _cost(scored, criterion), 1e-12 * _cost(scored, criterion)

    after = _cost(left, criterion) + _cost(right + blanks, criterion)
    blanks_left = np.zeros(len(left), bool)
    if blanks.any():
        other = _cost(left + blanks, criterion) + _cost(right, criterion)
        blanks_left = other < after - tolerance
        after = np.where(blanks_left, other, after)
        left, right = left + blanks * blanks_left[:, None], right + blanks * ~blanks_left[:, None]
    if not n_classes:
        left, right = (np.column_stack([each[:, 0], centre + each[:, 1] / each[:, 0]]) for each in (left, right))
    return Sweep(
        _between(engine, position, distinct[:-1], distinct[1:]),
        left,
        right,
        blanks_left,
        after / (scored.sum() if n_classes else scored[0]),
        np.where(before - after > tolerance, before - after, 0) / weights.sum(),
    )


def _cost(sums: np.ndarray, criterion: str) -> np.ndarray:
    """Weight × impurity, from the sums along the last axis."""
    if criterion == "squared_error":
        return np.maximum(sums[..., 2] - sums[..., 1] ** 2 / sums[..., 0], 0)
    shares = np.divide(sums, sums.sum(axis=-1, keepdims=True), out=np.ones_like(sums), where=sums > 0)
    return (sums * (1 - shares if criterion == "gini" else -np.log2(shares))).sum(axis=-1) + 0.0


def _between(engine: Engine, position: int, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    column = engine.data.columns[position]
    if engine.rules.c45:
        return table_thresholds(engine, position, low, high)
    if is_decimal(column, low):
        return decimals_between(low.astype(np.float64), high.astype(np.float64))
    return wholes_between(column, low, high)
