"""Each column's best split in each node, and the branch that it gives each row."""

import math
from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from gainwood.kernels.compile import kernel, part
from gainwood.kernels.layout import (
    BLANK,
    BY_LEVEL,
    BY_THRESHOLD,
    C45_EPSILON,
    CONSTANT,
    FLAG_BITS,
    NEW_VALUE,
    NO_BLANKS,
    SHARED,
    SQUARED_ERROR,
    Generation,
    Rules,
)
from gainwood.kernels.levels import MOST_EXHAUSTIVE_LEVELS, Scratch, best_subset, branch_per_level
from gainwood.kernels.score import Goal, cost_of, x_log_x
from gainwood.kernels.thresholds import BLANKS, LEFT, TOTAL, is_cut, scan_classes, scan_residuals

#: The columns of `Answers.facts`.
N_BRANCHES, N_BLANKS, BLANK_BRANCH, ROW_BELOW, ROW_ABOVE, N_LISTED, N_FACTS = range(7)


class Questions(NamedTuple):
    """A survey asks about every `node` in a range of columns. Otherwise node[i] is split by column[i]."""

    node: np.ndarray
    column: np.ndarray
    #: Per question: only a score above this matters. A survey raises it as it goes, if `shortcuts` allows.
    bar: np.ndarray
    tolerance: np.ndarray
    shortcuts: bool
    #: Per node of the generation: the limits on its children's means. Empty if the tree is not monotone.
    bounds: np.ndarray


class Answers(NamedTuple):
    #: By column and question: the merit less the charge, or -inf.
    score: np.ndarray
    #: Likewise, if they are not empty: the charge, and the split information × the weight.
    charge: np.ndarray
    information: np.ndarray
    #: For splits. From offset[i] on stand the branch of each slot, and a row and the branch of each level.
    facts: np.ndarray
    offset: np.ndarray
    branch: np.ndarray
    level_row: np.ndarray
    level_branch: np.ndarray


@kernel
def search(
    lists: np.ndarray,
    home: np.ndarray,
    marks_constants: bool,
    nodes: Generation,
    rules: Rules,
    asked: Questions,
    scratch: Scratch,
    out: Answers,
    start: int,
    stop: int,
) -> None:
    """Surveys the columns from `start` to `stop` or, if columns are asked for, settles those questions.

    To settle one is to take the first split above its bar. Both jobs are one kernel, which is compiled once.
    """
    surveying = len(asked.column) == 0
    for outer in range(start, stop):
        for question in range(0 if surveying else outer, len(asked.node) if surveying else outer + 1):
            node, column = asked.node[question], outer if surveying else asked.column[question]
            entries = lists[home[column], nodes.start[node] : nodes.start[node + 1]]
            bar = asked.bar[question]
            score, charge, information, cut, blank_branch = -np.inf, 0.0, 0.0, 0, 0
            if entries[0] != CONSTANT and bar < np.inf:
                score, charge, information, cut, blank_branch = _examine(
                    entries, nodes, node, rules, column, asked.bounds, scratch, bar, surveying
                )
            if not surveying:
                _route(entries, nodes, node, rules.kind[column], scratch, cut, blank_branch, out, question)
                continue
            if cut < 0 and marks_constants:
                entries[0] = CONSTANT
            out.score[column, question] = score
            if len(out.charge):
                out.charge[column, question], out.information[column, question] = charge, information
            if asked.shortcuts:
                tolerance = asked.tolerance[question]
                perfect = score > nodes.cost[node] - tolerance / 2 and not rules.by_ratio
                asked.bar[question] = np.inf if perfect else max(bar, score - 2 * tolerance)


@part
def _examine(
    entries: np.ndarray,
    nodes: Generation,
    node: int,
    rules: Rules,
    column: int,
    bounds: np.ndarray,
    scratch: Scratch,
    bar: float,
    surveying: bool,
) -> tuple[float, float, float, int, int]:
    """The score, the charge, the split information, the cut (-1 if the column is constant) and the blanks' branch."""
    sums, width, n_rows, kind = scratch.sums, int64(nodes.width[node]), len(entries), rules.kind[column]
    n_filled = n_rows
    while n_filled and entries[uint64(n_filled - 1)] & BLANK:
        n_filled -= 1
    n_searched = n_filled if rules.c45 else n_rows
    if n_filled == 0:
        return -np.inf, 0.0, 0.0, -1, 0
    n_values = 0
    if kind != BY_THRESHOLD or rules.cut_charge > 0 or entries[1] & NEW_VALUE == 0:
        for at in range(n_rows):
            n_values += entries[at] & NEW_VALUE
        if n_values == 1:
            return -np.inf, 0.0, 0.0, -1, 0

    _add_up(nodes, entries[n_filled:], False, width, sums, BLANKS)
    for each in range(width):
        sums[TOTAL, each] = nodes.sums[node, each] - (sums[BLANKS, each] if rules.c45 else 0.0)
    node_weight = nodes.sums[node, 0]
    margin = np.inf if not surveying else C45_EPSILON * node_weight if rules.c45 else 0.0
    goal = _goal(nodes, node, rules, column, bounds, sums, margin)
    blank_branch = NO_BLANKS if n_filled == n_rows else SHARED if rules.c45 else 1
    # What one bit of evidence is worth as a gain.
    bit = (2 * np.log(2.0) * nodes.cost[node] if rules.impurity == SQUARED_ERROR else node_weight) / n_rows
    score, charge, spread, cut = -np.inf, 0.0, 0.0, 0

    if kind == BY_THRESHOLD:
        first, last = rules.min_leaf, min(n_filled, n_rows - rules.min_leaf)
        if rules.c45:
            first, last, n_cuts = _c45_cuts(entries[:n_filled], nodes, goal, rules.min_leaf)
            charge = math.log2(max(n_cuts, 1))
        elif rules.cut_charge > 0:
            charge = rules.cut_charge * math.log2(n_values - 1) * bit
        bar = margin if rules.c45 and surveying else bar + charge
        for blanks_left in range(2 if blank_branch == 1 else 1):
            if blanks_left:
                first, last = max(rules.min_leaf - (n_rows - n_filled), 1), n_filled - rules.min_leaf
                last, bar = (min(last, cut - 1), bar) if cut and not surveying else (last, max(bar, score))
            for each in range(width):
                sums[LEFT, each] = sums[BLANKS, each] * blanks_left
            if width == 2:
                found, found_cut, left = scan_residuals(goal, nodes, entries, first, last, sums, bar)
            else:
                found, found_cut, left = scan_classes(goal, nodes, entries, first, last, sums, bar)
            if found_cut:
                score, cut, blank_branch = found, found_cut, 0 if blanks_left else blank_branch
                spread = x_log_x(goal, left) + x_log_x(goal, goal.weight - left) if rules.c45 else 0.0
        if rules.c45 and score - charge < C45_EPSILON * node_weight:
            score = -np.inf
    else:
        n_levels, at, n_large, freedom = 0, 0, 0, 0.0
        while at < n_searched:
            size = _add_up(nodes, entries[at:n_searched], True, width, scratch.table, n_levels)
            large = (
                scratch.table[n_levels, 0] > rules.min_leaf - C45_EPSILON
                if rules.c45
                else size >= rules.min_leaf
            )
            scratch.n_rows[n_levels], scratch.branch[n_levels] = size, n_levels
            n_levels, at, n_large = n_levels + 1, at + size, n_large + large
            # Chance gives a level half a bit, but a whole one if it is small enough to hold one class only.
            freedom += 1 + (0.0 if rules.impurity == SQUARED_ERROR else 1.5 / size)
        gain, spread = branch_per_level(goal, scratch, n_levels)
        if kind != BY_LEVEL:
            charge = rules.level_charge * freedom * (n_levels - 2) / n_levels * bit
            if goal.by_ratio or not surveying or gain >= bar + charge:
                ordering_suffices = width == 2 and n_large == n_levels
                exhaustive = (
                    not ordering_suffices and n_levels - (n_filled < n_rows) <= MOST_EXHAUSTIVE_LEVELS
                )
                score = best_subset(goal, scratch, n_levels, exhaustive, n_rows, rules.min_leaf, bar + charge)
        elif n_large >= (2 if rules.c45 else n_levels):
            split_bits = x_log_x(goal, node_weight) - spread
            score = gain * node_weight / split_bits if goal.by_ratio and split_bits > 0 else gain
        if blank_branch == 1:
            blank_branch = scratch.branch[n_levels - 1]
    information = x_log_x(goal, node_weight) - spread - x_log_x(goal, sums[BLANKS, 0]) if rules.c45 else 0.0
    return score - charge, charge, information, cut, blank_branch


@part
def _goal(
    nodes: Generation,
    node: int,
    rules: Rules,
    column: int,
    bounds: np.ndarray,
    sums: np.ndarray,
    margin: float,
) -> Goal:
    centre, bounded = nodes.centre[node], len(bounds) > 0
    low, high = (bounds[node, 0] - centre, bounds[node, 1] - centre) if bounded else (0.0, 0.0)
    scoring = (rules.impurity, rules.by_ratio, len(nodes.weight) > 0, rules.n_log_n)
    rows = (
        C45_EPSILON if rules.c45 else 0.0,
        int64(nodes.width[node]),
        centre,
        sums[TOTAL, 0],
        sums[TOTAL, 1],
    )
    limits = (bounded, low, high, int64(rules.direction[column]), margin)
    return Goal(*scoring, *rows, cost_of(Goal(*scoring, *rows, 0.0, *limits), sums, TOTAL), *limits)


@part
def _add_up(
    nodes: Generation, entries: np.ndarray, one_value: bool, width: int, sums: np.ndarray, into: int
) -> int:
    """Afterwards sums[into] describes the entries, or only those of the first value. Gives their number."""
    for each in range(width):
        sums[into, each] = 0.0
    weighted, total, residual, count = len(nodes.weight) > 0, 0.0, 0.0, 0
    while count < len(entries):
        entry = entries[uint64(count)]
        if entry & NEW_VALUE and count and one_value:
            break
        slot = uint64(entry >> FLAG_BITS)
        weight = nodes.weight[slot] if weighted else 1.0
        total += weight
        if width == 2:
            residual += nodes.residual[slot]
        else:
            sums[uint64(into), uint64(nodes.label[slot])] += weight
        count += 1
    sums[into, 0] = total
    sums[into, 1] += residual
    return count


@part
def _c45_cuts(filled: np.ndarray, nodes: Generation, goal: Goal, min_leaf: int) -> tuple[int, int, int]:
    """The first and last cut that leave enough weight on both sides, and how many cuts C4.5 tries."""
    least = 0.1 * goal.weight / nodes.stats.shape[1]
    least = min_leaf if least < min_leaf + C45_EPSILON else 25.0 if least > 25 + C45_EPSILON else least
    if len(filled) < 2 * least - C45_EPSILON:
        return 1, 0, 0
    first, last, left, right, n_cuts = 0, len(filled), 0.0, 0.0, 0
    while first < len(filled) and left <= least - C45_EPSILON:
        left += nodes.weight[filled[first] >> FLAG_BITS] if goal.weighted else 1.0
        first += 1
    while last > 0 and right <= least - C45_EPSILON:
        last -= 1
        right += nodes.weight[filled[last] >> FLAG_BITS] if goal.weighted else 1.0
    for cut in range(first, last + 1):
        n_cuts += is_cut(filled[uint64(cut)])
    return first, last, n_cuts


@part
def _route(
    entries: np.ndarray,
    nodes: Generation,
    node: int,
    kind: int,
    scratch: Scratch,
    cut: int,
    blank_branch: int,
    out: Answers,
    split: int,
) -> None:
    """Writes down the split that `_examine` has just found."""
    offset, facts = out.offset[split], out.facts[split]
    shift, n_listed, n_blanks, branch = offset - nodes.start[node], 0, 0, 0
    for at in range(len(entries)):
        entry = entries[at]
        slot = int64(entry >> FLAG_BITS)
        if entry & BLANK:
            branch, n_blanks = blank_branch, n_blanks + 1
        elif kind == BY_THRESHOLD:
            branch = int64(at >= cut)
        elif entry & NEW_VALUE:
            branch = out.level_branch[offset + n_listed] = scratch.branch[n_listed]
            out.level_row[offset + n_listed] = nodes.row[slot]
            n_listed += 1
        out.branch[uint64(shift + slot)] = branch
    facts[N_BRANCHES] = n_listed + (blank_branch >= 0) if kind == BY_LEVEL else 2
    facts[N_BLANKS], facts[BLANK_BRANCH], facts[N_LISTED] = n_blanks, blank_branch, n_listed
    facts[ROW_BELOW] = nodes.row[entries[max(cut - 1, 0)] >> FLAG_BITS]
    facts[ROW_ABOVE] = nodes.row[entries[cut] >> FLAG_BITS]
