"""Choosing the top splits by the trees that they lead to, rather than by their own gain."""

import numpy as np

from gainwood.grow.choice import Choice, own_bar
from gainwood.grow.frontier import Frontier, Survey
from gainwood.grow.growth import Reviser, descend, grow
from gainwood.grow.methods import Recipe
from gainwood.grow.pruning import pruning_cost
from gainwood.kernels.layout import BY_SUBSET
from gainwood.tree.nodes import Nodes

#: This many columns are tried at each node, in this many generations.
CANDIDATES, GENERATIONS = 3, 3
#: Larger tables are grown greedily: each generation of trials costs about CANDIDATES whole trees.
MOST_CELLS = 500_000
#: The greedy split gives way only to one that does better by the price of this many leaves.
MARGIN = 2.0


def looking_ahead(recipe: Recipe, price: float, least_cost: float, noise: float) -> Reviser:
    """Finishes each candidate greedily, prunes it at `price` per leaf, and takes the cheapest.

    `noise` is the price that cross-validation chose, which is lower than `price` if leaves are limited.
    """

    def revise(frontier: Frontier, depth: int, survey: Survey, greedy: Choice) -> Choice:
        question = survey.node.searchsorted(greedy.node)
        scores, each = survey.score[:, question].T, np.arange(len(question))
        # Many levels fit any rows, so a category is tried only if its gain pays its charge, or it has none.
        charged = (frontier.engine.rules.kind == BY_SUBSET) & (survey.charge[:, question].T > 0)
        scores[charged & (scores <= 0)] = -np.inf
        scores[each, greedy.column] = np.inf
        columns = np.argsort(-scores, axis=1, kind="stable")[:, :CANDIDATES]
        tried = scores[each[:, None], columns] > -np.inf
        asked, column = question.repeat(tried.sum(axis=1)), columns[tried]
        splits = frontier.settle(survey.node[asked], column, own_bar(survey, column, asked))
        depth_left = None if recipe.max_depth is None else recipe.max_depth - depth - 1
        trials = grow(descend(frontier, splits, keep=True), max_depth=depth_left, least_cost=least_cost)
        totals = np.full(columns.shape, np.inf)
        totals[tried] = _pruned_cost(trials, recipe, price).reshape(-1, 2).sum(axis=1)
        totals[:, 0] = totals[:, 0] * (1 - 1e-9) - MARGIN * noise
        best = totals.argmin(axis=1)
        winner = columns[each, best]
        return Choice(greedy.node, winner, np.where(best == 0, greedy.bar, own_bar(survey, winner, question)))

    return revise


def _pruned_cost(forest: Nodes, recipe: Recipe, price: float) -> np.ndarray:
    """Per root, the least cost of any pruning, leaves paid for."""
    least = pruning_cost(forest, recipe) + price
    for children in reversed(forest.generations[1:]):
        parent = forest.parent[children][::2]
        least[parent] = np.minimum(least[parent], least[children][::2] + least[children][1::2])
    return least[: forest.n_roots]
