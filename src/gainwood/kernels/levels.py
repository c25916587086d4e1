"""The best way to part a node's levels, from a table with a row of sums per level."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from gainwood.kernels.compile import part
from gainwood.kernels.layout import SQUARED_ERROR
from gainwood.kernels.score import Goal, cost_of, merit, x_log_x
from gainwood.kernels.thresholds import LEFT, LEFT_TERMS, RIGHT, RIGHT_TERMS, TOTAL

#: With three or more classes, or levels too small to stand alone, every subset is tried up to this many levels.
MOST_EXHAUSTIVE_LEVELS = 10


class Scratch(NamedTuple):
    """One thread's working space."""

    sums: np.ndarray
    #: Per level in the node, blanks last.
    table: np.ndarray
    n_rows: np.ndarray
    key: np.ndarray
    order: np.ndarray
    branch: np.ndarray


@part
def branch_per_level(goal: Goal, scratch: Scratch, n_levels: int) -> tuple[float, float]:
    """The gain, which no grouping of the levels can pass, and the sum of w·log2(w) over the branches."""
    gain, spread = goal.cost, 0.0
    for level in range(n_levels):
        gain -= cost_of(goal, scratch.table, level)
        spread += x_log_x(goal, scratch.table[level, 0])
    return gain, spread


@part
def best_subset(
    goal: Goal, scratch: Scratch, n_levels: int, exhaustive: bool, n_rows: int, min_leaf: int, bar: float
) -> float:
    """The merit of the best two sets that pass `bar`. Afterwards `branch` holds them, the first level on the left.

    Each step moves one level across: in Gray code order if `exhaustive`, else along an ordering of the levels.
    """
    sums, table, order, branch = scratch.sums, scratch.table, scratch.order, scratch.branch
    if not exhaustive:
        _order_levels(goal, scratch, n_levels)
    for each in range(goal.width):
        sums[LEFT, each], sums[RIGHT, each] = 0.0, sums[TOTAL, each]
    best, best_step, left_rows = -np.inf, 0, 0
    for step in range(1, 1 << (n_levels - 1) if exhaustive else n_levels):
        level, sign = order[step - 1] if not exhaustive else 0, 1
        if exhaustive:
            while not step >> level & 1:
                level += 1
            sign = 1 - (step >> level & 2)
        left_rows += sign * scratch.n_rows[uint64(level)]
        for each in range(goal.width):
            moved = sign * table[uint64(level), uint64(each)]
            sums[LEFT, uint64(each)] += moved
            sums[RIGHT, uint64(each)] -= moved
        if min(left_rows, n_rows - left_rows) >= min_leaf:
            gain = goal.cost
            for side in range(LEFT, RIGHT + 1):
                gain -= cost_of(goal, sums, side)
            score = merit(goal, gain, sums[LEFT, 0], sums[LEFT, 1])
            if score > bar:
                best, best_step, bar = score, step, score + goal.margin
    for place in range(n_levels):
        if exhaustive:
            branch[place] = (best_step ^ best_step >> 1) >> place & 1
        else:
            branch[order[place]] = place >= best_step
    for level in range(n_levels - 1, -1, -1):
        branch[level] ^= branch[0]
    return best


@part
def _order_levels(goal: Goal, scratch: Scratch, n_levels: int) -> None:
    """By their mean; with three or more classes, along the first principal component of their class shares."""
    table, key, order = scratch.table, scratch.key, scratch.order
    if goal.width == 2:
        reach = 1e-300 if goal.impurity == SQUARED_ERROR else 1.0
        for level in range(n_levels):
            key[level] = table[level, 1] / table[level, 0] - goal.residual / goal.weight
            reach = max(reach, abs(key[level]))
        for level in range(n_levels):  # means that differ only by rounding are tied
            key[level] = np.rint(key[level] / reach * 2.0**32)
    else:
        _project_levels(goal, scratch, n_levels)
    for level in range(n_levels):
        order[level] = level
    gap = n_levels
    while gap > 1:  # Shell's sort, which needs no space of its own
        gap = max(gap * 5 // 11 | 1, 1) if gap > 4 else 1
        for place in range(gap, n_levels):
            level, to = order[place], place
            while to >= gap and key[uint64(order[uint64(to - gap)])] > key[uint64(level)]:
                order[uint64(to)] = order[uint64(to - gap)]
                to -= gap
            order[uint64(to)] = level


@part
def _project_levels(goal: Goal, scratch: Scratch, n_levels: int) -> None:
    """Coppersmith, Hong and Hosking (1999), by a fixed number of power iterations."""
    sums, table, axis, pull = scratch.sums, scratch.table, LEFT_TERMS, RIGHT_TERMS
    for each in range(1, goal.width):
        sums[pull, each] = (each * 0.6180339887) % 1.0  # any start that favours no class
    for _ in range(8):
        size, mean = 1e-300, 0.0
        for each in range(1, goal.width):
            size += abs(sums[pull, each])
        for each in range(1, goal.width):
            sums[axis, each], sums[pull, each] = sums[pull, each] / size, 0.0
            mean += sums[axis, each] * sums[TOTAL, each] / goal.weight
        for level in range(n_levels):
            along = 0.0
            for each in range(1, goal.width):
                along += sums[axis, uint64(each)] * table[level, uint64(each)]
            along = scratch.key[level] = along / table[level, 0] - mean
            for each in range(1, goal.width):
                sums[pull, uint64(each)] += along * table[level, uint64(each)]
