"""Making a grown tree simpler: cost-complexity pruning, merging of like leaves, and shrinkage."""

import numpy as np

from gainwood.grow.methods import Recipe
from gainwood.kernels.prune import collapse_points
from gainwood.tree.nodes import Nodes
from gainwood.tree.tree import choose_labels, impurities, scaled_costs

#: The G statistic that the best of a few hundred cuts passes by chance about one time in twenty.
CHANCE_G = 15.0
#: Shrinkage moves a mean by at most this many standard errors, given enough rows to know what they are.
MOST_ERRORS, FEWEST_TO_TRUST = 3.0, 15


def pruning_cost(nodes: Nodes, recipe: Recipe) -> np.ndarray:
    """What each node would cost as a leaf.

    For classes that is half its mistakes and half its Gini impurity × weight. Mistakes keep the splits that change
    a label; impurity keeps those that only find a group at higher risk.
    """
    if recipe.criterion == "squared_error":
        return np.nan_to_num(nodes.stats[:, 1] * nodes.weight)
    if recipe.costs is None:
        mistakes = nodes.weight - nodes.stats.max(axis=1)
    else:
        mistakes = (nodes.stats @ relative_costs(recipe.cost_matrix, nodes.stats.shape[1])).min(axis=1)
    return (mistakes + impurities(nodes, "gini") * nodes.weight) / 2


def relative_costs(costs: np.ndarray | None, n_classes: int) -> np.ndarray:
    """costs[actual, predicted] in units of the cheapest mistake, so that their scale does not matter."""
    if costs is None or not costs.any():
        return 1 - np.eye(n_classes)
    return scaled_costs(costs)


def collapse_strengths(nodes: Nodes, cost: np.ndarray) -> np.ndarray:
    """Per node, the `Tuning.strength` from which its split is pruned."""
    points, scratch = np.empty(len(nodes)), (np.empty((len(nodes), 2)), np.empty((len(nodes), 3), np.int64))
    collapse_points(nodes.first_child, nodes.n_children, cost, *scratch, points)
    root_cost = cost[nodes.root_of]
    return np.minimum(points / np.where(root_cost > 0, root_cost, 1), 1.0)


def without_like_leaves(nodes: Nodes, splits: np.ndarray, costs: np.ndarray | None) -> np.ndarray:
    """Unmarks the two-way `splits` whose leaves predict one class, with shares that differ by no more than chance."""
    at = splits.nonzero()[0]
    left = nodes.first_child[at]
    labels, bits = choose_labels(nodes.value, costs), impurities(nodes, "entropy") * nodes.weight
    g_statistic = 2 * np.log(2) * (bits[at] - bits[left] - bits[left + 1]) * nodes.rows[at] / nodes.weight[at]
    by_chance = g_statistic < CHANCE_G + 2 * (np.count_nonzero(nodes.stats[at], axis=1) - 2)
    alike = by_chance & (labels[left] == labels[at]) & (labels[left + 1] == labels[at])
    splits, at, left = splits.copy(), at[alike], left[alike]
    while (merged := splits[at] & ~splits[left] & ~splits[left + 1]).any():
        splits[at[merged]] = False
    return splits


def shrunk_values(nodes: Nodes, shrinkages: np.ndarray) -> np.ndarray:
    """By node, shrinkage and class: hierarchical shrinkage, after Agarwal and others (2022).

    Each step from a parent's estimate to its child's is cut short, the more the fewer rows the two have.
    """
    evidence = np.sqrt(nodes.rows * 1.0 * nodes.rows[nodes.parent])[:, None]
    held_back = shrinkages / np.maximum(evidence + shrinkages, 1e-9)
    held_back[: nodes.n_roots] = 0
    # Summing what is held back, not what is taken, leaves an estimate exact where nothing is.
    lag = held_back[:, :, None] * (nodes.value - nodes.value[nodes.parent])[:, None]
    for children in nodes.generations[2:]:
        lag[children] += lag[nodes.parent[children]]
    if nodes.stats.shape == nodes.value.shape:
        return np.clip(nodes.value[:, None] - lag, 0, 1)
    # A group whose rows agree closely is not overruled by the groups above it.
    errors = np.sqrt(np.nan_to_num(nodes.stats[:, 1]) / np.maximum(nodes.rows, 1))
    reach = np.where(nodes.rows >= FEWEST_TO_TRUST, MOST_ERRORS * errors, np.inf)[:, None, None]
    return nodes.value[:, None] - np.clip(lag, -reach, reach)
