"""Giving every value a branch, where the training rows in a node gave one only to some."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gainwood.kernels.layout import BY_LEVEL, BY_THRESHOLD
from gainwood.table.schema import Column
from gainwood.tree.nodes import Nodes, offsets, ranges

#: Past this many levels, those that a node never met share one empty branch instead of having one each.
MOST_EMPTY_BRANCHES = 256


def completed(nodes: Nodes, columns: Sequence[Column], kind: np.ndarray) -> Nodes:
    """`nodes.blank` is negative where no blank was placed, and an ordered column has a threshold on its codes."""
    blank = np.where(nodes.blank < 0, nodes.heaviest_branch(), nodes.blank)
    nodes = replace(nodes, blank=blank, rest=np.where(nodes.n_listed > 0, blank, 0))
    n_levels = np.array([*(len(column.levels) for column in columns), 0], np.int32)[nodes.column]
    if not n_levels.any():
        return nodes
    nodes = _with_ordered_levels(nodes, np.where(kind[nodes.column] == BY_THRESHOLD, n_levels, 0))
    return _with_empty_branches(nodes, np.where(kind[nodes.column] == BY_LEVEL, n_levels, 0))


def _with_ordered_levels(nodes: Nodes, n_levels: np.ndarray) -> Nodes:
    if not (ordered := n_levels > 0).any():
        return nodes
    listed = _all_listed(nodes, n_levels)
    owner = np.arange(len(nodes)).repeat(listed.n_listed)
    return replace(
        listed,
        threshold=np.where(ordered, np.nan, nodes.threshold),
        rest=np.where(ordered, nodes.blank, nodes.rest),
        level_branch=np.where(ordered[owner], listed.level_code > nodes.threshold[owner], listed.level_branch),
    )


def _with_empty_branches(nodes: Nodes, n_levels: np.ndarray) -> Nodes:
    n_unmet = np.maximum(n_levels - nodes.n_listed, 0)
    if not n_unmet.any():
        return nodes
    one_each = (n_unmet > 0) & (n_levels <= MOST_EMPTY_BRANCHES)
    n_children = nodes.n_children + np.where(one_each, n_unmet, n_unmet > 0)
    first_child = offsets(n_children) + nodes.n_roots

    parent = nodes.parent[nodes.n_roots :]
    branch = np.arange(nodes.n_roots, len(nodes)) - nodes.first_child[parent]
    of_level = branch < nodes.n_listed[parent]
    code = nodes.level_code[np.where(of_level, nodes.level_start[parent] + branch, 0)]
    branch = np.where(one_each[parent], np.where(of_level, code, n_levels[parent]), branch)
    blank = np.where(nodes.n_children > 0, branch.take(nodes.first_child + nodes.blank - nodes.n_roots, mode="clip"), 0)
    rest = np.where(n_unmet > 0, np.where(one_each, blank, nodes.n_children), nodes.rest)

    listed = _all_listed(nodes, np.where(one_each, n_levels, 0))
    listed = replace(listed, n_children=n_children, blank=blank.astype(np.int32), rest=rest.astype(np.int32))
    # An empty leaf starts as a copy of its parent, whose prediction it keeps.
    order = np.concatenate([np.arange(nodes.n_roots), np.arange(len(nodes)).repeat(n_children)])
    empty = np.arange(len(order)) >= nodes.n_roots
    order[first_child[parent] + branch], empty[first_child[parent] + branch] = (
        np.arange(nodes.n_roots, len(nodes)),
        False,
    )
    grown = listed.taken(order, ~empty)
    grown.rows[empty] = grown.weight[empty] = grown.stats[empty] = 0
    return grown


def _all_listed(nodes: Nodes, n_levels: np.ndarray) -> Nodes:
    """Where `n_levels` is not 0, the node lists every level, each with the branch of its own number."""
    n_listed = np.where(n_levels > 0, n_levels, nodes.n_listed)
    code = ranges(np.zeros(len(nodes), np.int64), n_listed).astype(np.int32)
    branch, kept, was_kept = (code.copy(), (n_levels == 0).repeat(n_listed), (n_levels == 0).repeat(nodes.n_listed))
    code[kept], branch[kept] = nodes.level_code[was_kept], nodes.level_branch[was_kept]
    return replace(nodes, n_listed=n_listed, level_code=code, level_branch=branch)
