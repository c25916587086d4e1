"""Cost-complexity pruning and shrinkage, and the held-out loss that chooses how much of each."""

import numpy as np

from gainwood.grow.methods import Tuning
from gainwood.kernels.prune import collapse_points
from gainwood.tree.nodes import Nodes
from gainwood.tree.tree import Tree, choose_labels

#: The pruning strengths to choose from. The last leaves only the root.
STRENGTHS = np.concatenate([[1e-9], 2.0 ** np.arange(-22, 0.1, 0.25)])
SHRINKAGES = (0.0, 2.0, 5.0, 12.0, 30.0, 80.0)


def collapse_strengths(nodes: Nodes, cost: np.ndarray) -> np.ndarray:
    """Per node, the `Tuning.strength` from which its split is pruned."""
    points, scratch = np.empty(len(nodes)), (np.empty((len(nodes), 2)), np.empty((len(nodes), 3), np.int64))
    collapse_points(nodes.first_child, nodes.n_children, cost, *scratch, points)
    root_cost = cost[nodes.root_of]
    return np.minimum(points / np.where(root_cost > 0, root_cost, 1), 1.0)


def shrunk_values(nodes: Nodes, shrinkages: np.ndarray) -> np.ndarray:
    """By node, shrinkage and class: each estimate drawn toward its parent's, the more the fewer its rows."""
    own = (nodes.rows[:, None] / np.maximum(nodes.rows[:, None] + shrinkages, 1e-9))[:, :, None]
    values = nodes.value[:, None].repeat(len(shrinkages), axis=1)
    for children in nodes.generations[1:]:
        above = values[nodes.parent[children]]
        values[children] = above + own[children] * (values[children] - above)
    return values


def held_out_sums(forest: Tree, leaves: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Per leaf, the weight of each class among held-out rows, or their weight and their sum above its root's mean."""
    nodes, n_classes = forest.nodes, len(forest.classes)
    if n_classes:
        return (
            np.bincount(leaves * n_classes + y, weights, len(nodes) * n_classes).reshape(-1, n_classes) * 1.0
        )
    above = (y - nodes.value[nodes.root_of[leaves], 0]) * (1 if weights is None else weights)
    return np.column_stack([np.bincount(leaves, weights, len(nodes)), np.bincount(leaves, above, len(nodes))])


def held_out_losses(
    forest: Tree, strengths: np.ndarray, held: np.ndarray, shrinkages: np.ndarray
) -> np.ndarray:
    """By shrinkage and STRENGTHS: the loss of the pruned trees on the rows that `held_out_sums` described.

    It is squared error, or the cost of the mistakes plus the Brier score, less what is the same for every tree.
    """
    nodes = forest.nodes
    held, values = nodes.summed_upwards(held), shrunk_values(nodes, shrinkages)
    if forest.classes:
        costs = 1 - np.eye(len(forest.classes)) if forest.costs is None else forest.costs
        labels = choose_labels(values.reshape(-1, len(costs)), forest.costs).reshape(values.shape[:2])
        loss = np.take_along_axis(held @ costs, labels, axis=1)
        loss += held.sum(axis=1)[:, None] * np.einsum("nsc,nsc->ns", values, values)
        loss -= 2 * np.einsum("nc,nsc->ns", held, values)
    else:
        above = values[:, :, 0] - nodes.value[nodes.root_of]
        loss = above * (held[:, :1] * above - 2 * held[:, 1:])
    # A node is a leaf from its own strength up to its parent's.
    begins = STRENGTHS.searchsorted(strengths)
    ends = np.where(nodes.parent < 0, len(STRENGTHS), begins[nodes.parent])
    loss = np.where((begins < ends)[:, None], loss, 0).T
    size = len(STRENGTHS) + 1
    steps = [np.bincount(begins, each, size) - np.bincount(ends, each, size) for each in loss]
    return np.cumsum(steps, axis=1)[:, :-1]


def least_loss(losses: np.ndarray, shrinkages: np.ndarray) -> Tuning:
    """Of the settings that tie, the middle strength, which is furthest from those that did worse."""
    best = losses <= losses.min() + 1e-9 * np.ptp(losses)
    shrinkage = int(best.any(axis=1).argmax())
    tied = best[shrinkage].nonzero()[0]
    strength = tied[-1] if tied[-1] == len(STRENGTHS) - 1 else tied[len(tied) // 2]
    return Tuning(float(STRENGTHS[strength]), float(shrinkages[shrinkage]))
