"""Which nodes may split, and which column wins in each."""

from typing import NamedTuple

import numpy as np

from gainwood.grow.frontier import Survey
from gainwood.grow.methods import Recipe
from gainwood.kernels.layout import C45_EPSILON

#: ID3 takes a gain below this many bits for none.
NO_GAIN = 1e-6


class Choice(NamedTuple):
    """The nodes that split, and what `Frontier.settle` needs to split them."""

    node: np.ndarray
    column: np.ndarray
    bar: np.ndarray

    def only(self, kept: np.ndarray) -> "Choice":
        return Choice(self.node[kept], self.column[kept], self.bar[kept])


def may_split(
    recipe: Recipe, n_rows: np.ndarray, weight: np.ndarray, stats: np.ndarray, cost: np.ndarray
) -> np.ndarray:
    """Whether each node is impure and large enough for two leaves."""
    if recipe.rules.c45:
        return (weight >= 2 * recipe.min_leaf - C45_EPSILON) & (weight - stats.max(axis=1) >= C45_EPSILON)
    return (cost > 0) & (n_rows >= 2 * min(recipe.min_leaf, 2**40))


def own_bar(survey: Survey, column: np.ndarray, question: np.ndarray) -> np.ndarray:
    """A bar that a column's best split just passes."""
    return survey.score[column, question] - survey.tolerance[question] / 100


def highest_score(recipe: Recipe, survey: Survey, weight: np.ndarray) -> Choice:
    """The leftmost column that ties the best score, and in it the lowest threshold that does."""
    best = survey.score.max(axis=0)
    bar = best - survey.tolerance
    column = (survey.score > bar).argmax(axis=0)
    if recipe.rules.splits_without_gain:
        splits = best > -np.inf
    else:
        splits = best > (survey.tolerance if recipe.criterion == "squared_error" else NO_GAIN * weight[survey.node])
    bar = np.minimum(bar, own_bar(survey, column, np.arange(len(column))))
    choice = Choice(survey.node, column, bar)
    return choice if np.count_nonzero(splits) == len(splits) else choice.only(splits)
