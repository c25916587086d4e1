"""Keeping a prediction monotone: a split on a constrained column fences its two subtrees apart."""

from dataclasses import replace

import numpy as np

from gainwood.tree.nodes import Nodes

UNBOUNDED = np.array([-np.inf, np.inf])


def child_bounds(bounds: np.ndarray, signs: np.ndarray, child_stats: np.ndarray, n_classes: int) -> np.ndarray:
    """The lowest and highest prediction under each child of some two-way splits, fenced between the means."""
    means = child_stats[:, -1] / child_stats.sum(axis=1) if n_classes else child_stats[:, 0]
    fence = np.clip(means[::2] / 2 + means[1::2] / 2, bounds[:, 0], bounds[:, 1])
    children = bounds.repeat(2, axis=0)
    fenced = signs.nonzero()[0]
    lower = 2 * fenced + (signs[fenced] < 0)
    children[lower, 1] = children[lower ^ 1, 0] = fence[fenced]
    return children


def node_bounds(nodes: Nodes, direction: np.ndarray, n_classes: int) -> np.ndarray:
    bounds = np.tile(UNBOUNDED, (len(nodes), 1))
    for children in nodes.generations[1:]:
        parent = nodes.parent[children][::2]
        signs = direction[nodes.column[parent]]
        bounds[children] = child_bounds(bounds[parent], signs, nodes.stats[children], n_classes)
    return bounds


def within_bounds(nodes: Nodes, direction: np.ndarray, n_classes: int) -> Nodes:
    """Shrinkage, and rounding, can carry a prediction over a fence. This puts it back."""
    if not direction.any() or n_classes == 1:
        return nodes
    last = np.clip(nodes.value[:, -1], *node_bounds(nodes, direction, n_classes).T)
    return replace(nodes, value=np.column_stack([1 - last, last]) if n_classes else last[:, None])
