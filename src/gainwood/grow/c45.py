"""C4.5's own rules, as Weka's J48 has them: the choice of a column, thresholds, collapse and pruning."""

import weakref
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gainwood.grow.choice import Choice, own_bar
from gainwood.grow.cuts import table_values_between
from gainwood.grow.engine import Engine
from gainwood.grow.frontier import Frontier, Marker, Survey
from gainwood.kernels import c45 as kernels
from gainwood.kernels.layout import BLANK, BY_LEVEL, C45_EPSILON, FLAG_BITS, NEW_VALUE, Generation
from gainwood.table.encode import is_blank
from gainwood.tree.nodes import Nodes
from gainwood.tree.predict import Predictor
from gainwood.tree.tree import Tree, first_best

#: No cut falls between values this near, unless the column's whole range is small.
LEAST_GAP = 1e-5
#: A column with this many levels per row of the table does not count toward the average gain.
MANY_LEVELS = 0.3
AVERAGE_SLACK = COLLAPSE_SLACK = 0.001


class Ranking(NamedTuple):
    """By column and node. A column without a candidate has the gain -inf."""

    gain: np.ndarray
    ratio: np.ndarray
    #: Per node; NaN where no candidate counts.
    average_gain: np.ndarray
    above_average: np.ndarray


def rank(engine: Engine, survey: Survey, weight: np.ndarray) -> Ranking:
    data, weight = engine.data, weight[survey.node]
    candidate = survey.score > -np.inf
    gain = np.where(np.abs(survey.score) < C45_EPSILON, 0, survey.score / weight)
    ratio = (
        np.where(candidate, gain, 0) * weight / np.where(survey.information < C45_EPSILON, np.inf, survey.information)
    )
    n_table_rows = data.n_rows + (len(data.unlabelled[0]) if data.unlabelled else 0)
    n_levels = np.array([len(column.levels) for column in data.columns])
    many = (engine.rules.kind == BY_LEVEL) & (n_levels >= MANY_LEVELS * n_table_rows - C45_EPSILON)
    counted = candidate & (~many | many.all())[:, None]
    with np.errstate(invalid="ignore"):
        average = np.where(counted, gain, 0).sum(axis=0) / counted.sum(axis=0)
    return Ranking(gain, ratio, average, gain >= average - AVERAGE_SLACK)


def select(engine: Engine, survey: Survey, frontier: Frontier) -> Choice:
    """The best gain ratio among the columns with at least the average gain."""
    ranking = rank(engine, survey, frontier.weight)
    ratios = np.vstack([np.zeros(len(survey.node)), np.where(ranking.above_average, ranking.ratio, 0)])
    column = first_best(ratios.T) - 1
    return Choice(survey.node, column, own_bar(survey, column, np.arange(len(column)))).only(column >= 0)


def _table_values(engine: Engine, position: int) -> tuple[np.ndarray, float]:
    """A column's distinct values in the whole table, sorted, and what its tolerances are multiplied by."""
    data, entries = engine.data, engine.lists[position]
    values = data.values[position][entries[entries & (NEW_VALUE | BLANK) == NEW_VALUE] >> FLAG_BITS]
    if data.unlabelled:
        values = np.union1d(values, data.unlabelled[position][~is_blank(data.unlabelled[position])])
    if values.dtype == np.int64:
        return values, 0.0
    finite = values[np.isfinite(values)].tolist() if np.isinf(values).any() else values
    extent = float(finite[-1]) - float(finite[0]) if len(finite) else 0.0
    return values.astype(np.float64), min(1.0, 1000 * extent)


def table_thresholds(engine: Engine, position: int, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    table, scale = _table_values(engine, position)
    found = table_values_between(table, low.astype(table.dtype), high.astype(table.dtype), C45_EPSILON * scale)
    if low.dtype != np.float32:
        return found
    return np.maximum(found, found.astype(np.float32).astype(str).astype(float))  # so that a typed 0.7 is at most 0.7


_GAPS: "weakref.WeakKeyDictionary[Engine, dict[int, float]]" = weakref.WeakKeyDictionary()


def close_value_marker(engine: Engine) -> Marker:
    """Marks the cuts that C4.5 skips, in the columns that have any."""
    gaps = _GAPS.setdefault(engine, {})

    def mark(position: int, entries: np.ndarray, nodes: Generation, asked: np.ndarray) -> None:
        if position not in gaps:
            gaps[position] = 0.0
            if engine.data.columns[position].kind == "number":
                table, scale = _table_values(engine, position)
                gaps[position] = LEAST_GAP * scale * (table[:-1] + LEAST_GAP * scale >= table[1:]).any()
        if gaps[position]:
            values = np.require(engine.data.values[position], np.float64, ["C", "W"])
            kernels.mark_close_values(entries, nodes, asked, values, gaps[position])

    return mark


def training_errors(nodes: Nodes) -> tuple[np.ndarray, np.ndarray]:
    """Per node: its errors as a leaf, and those of the leaves under it."""
    own = nodes.weight - nodes.stats[np.arange(len(nodes)), first_best(nodes.stats)]
    return own, nodes.summed_upwards(np.where(nodes.n_children == 0, own, 0))


def collapsed(nodes: Nodes) -> Nodes:
    """Without the subtrees that make no fewer training errors than a leaf would."""
    own, below = training_errors(nodes)
    return nodes.pruned(below < own - COLLAPSE_SLACK)


def run_pruning(engine: Engine, tree: Tree, rows: np.ndarray, weights: np.ndarray | None) -> kernels.Pruning:
    """The verdict on every node of `tree`, which was grown on these `rows` of the table."""
    nodes, data, confidence = tree.nodes, engine.data, engine.recipe.confidence
    stack, trial_stack = np.zeros((2, len(nodes) + 1, kernels.FRAME), np.int64)
    stack[0, [kernels.STOP, kernels.FREE]] = len(rows)
    state = kernels.Pruning(
        first_child=nodes.first_child,
        n_children=nodes.n_children,
        test=np.where(nodes.n_children > 0, np.arange(len(nodes)), -1),
        rows=nodes.rows.copy(),
        stats=nodes.stats.copy(),
        estimate=np.full((len(nodes), 4), np.nan),
        stack=stack,
        trial_stack=trial_stack,
        height=np.ones(1, np.int64),
        cursor=np.empty(nodes.n_children.max(), np.int64),
        share=np.empty(nodes.n_children.max()),
        counts=np.empty(data.n_classes),
    )
    matrix, routes = Predictor(tree).laid_out(data.values, slice(0, data.n_rows))
    pool = (
        rows.astype(np.uint32),
        np.ones(len(rows)) if weights is None else weights[rows],
        np.zeros(len(rows), np.int32),
    )
    status = kernels.POOL_FULL
    while status != kernels.DONE:
        if status == kernels.POOL_FULL:
            pool = tuple(np.concatenate([each, np.empty_like(each)]) for each in pool)  # type: ignore[assignment]
        sample = kernels.Sample(matrix, data.y, *pool, confidence, -NormalDist().inv_cdf(confidence))
        status = kernels.prune_pessimistically(state, sample, routes)
    return state


def survivors(state: kernels.Pruning) -> np.ndarray:
    """For each node of the pruned tree, the node that stood in its place before."""
    n_children = state.n_children[state.test] * (state.test >= 0)
    return Nodes.breadth_first(state.first_child[state.test], n_children, 0)


def pruned(engine: Engine, tree: Tree, rows: np.ndarray, weights: np.ndarray | None) -> Nodes:
    if tree.n_nodes == 1:
        return tree.nodes
    return after_pruning(tree.nodes, run_pruning(engine, tree, rows, weights))


def after_pruning(nodes: Nodes, state: kernels.Pruning) -> Nodes:
    order = survivors(state)
    test, stats = state.test[order], state.stats[order]
    tests, weight = nodes.taken(np.maximum(test, 0), test >= 0), stats.sum(axis=1)
    # An empty leaf predicts as its parent.
    speaker = np.where(weight > 0, np.arange(len(order)), tests.parent)
    value = stats[speaker] / weight[speaker, None]
    nodes = replace(tests, rows=state.rows[order], weight=weight, stats=stats, value=value)
    return replace(nodes, blank=nodes.heaviest_branch())
