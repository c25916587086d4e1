"""The whole procedure for one table: grow, tune on folds, prune."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gainwood.grow import c45
from gainwood.grow.engine import Engine
from gainwood.grow.folds import assign_folds
from gainwood.grow.frontier import Frontier
from gainwood.grow.growth import grow
from gainwood.grow.methods import Recipe, Tuning
from gainwood.grow.monotone import within_bounds
from gainwood.grow.pruning import (
    SHRINKAGES,
    collapse_strengths,
    held_out_losses,
    held_out_sums,
    least_loss,
    shrunk_values,
)
from gainwood.grow.sizing import BestSubtrees
from gainwood.kernels.layout import FLAG_BITS
from gainwood.table.dataset import Dataset
from gainwood.tree.nodes import Nodes
from gainwood.tree.predict import Predictor
from gainwood.tree.tree import Tree, impurities
from gainwood.workers import Workers

N_FOLDS = 5
#: Tuning stops taking further folds once it has held out this many rows.
ENOUGH_HELD_OUT = 40_000
#: Trees grow side by side while their lists have no more cells than this.
SIDE_BY_SIDE_CELLS = 4_000_000


@dataclass(frozen=True)
class Fitted:
    tree: Tree
    tuning: Tuning
    #: Before pruning.
    grown: Tree


class Shaper:
    """The steps after growth. They need no rows, so a cluster shares them."""

    def __init__(self, data: Dataset, recipe: Recipe, direction: np.ndarray) -> None:
        self.data, self.recipe, self._direction = data, recipe, direction
        self.shrinkages = np.array(SHRINKAGES if recipe.rules.self_tuning else [0.0])

    def tree_of(self, nodes: Nodes) -> Tree:
        recipe = self.recipe
        return Tree(
            self.data.columns, self.data.target, nodes, recipe.criterion, recipe.rules.c45, recipe.cost_matrix
        )

    def shaped(self, nodes: Nodes, tuning: Tuning) -> Fitted:
        """Sized, estimated and, if the recipe says so, pruned by cost and complexity."""
        grown = self._estimated(self.sized(nodes), tuning)
        if not self.recipe.prune:
            tree = self.tree_of(grown)
            return Fitted(tree, tuning, tree)
        pruned = grown.pruned(collapse_strengths(grown, self._cost(grown)) > tuning.strength)
        return Fitted(self.tree_of(pruned), tuning, self.tree_of(grown))

    def losses(self, forest: Tree, sums: np.ndarray) -> np.ndarray:
        """What `least_loss` chooses from, given the `held_out_sums` of a sized forest."""
        strengths = collapse_strengths(forest.nodes, self._cost(forest.nodes))
        return held_out_losses(forest, strengths, sums, self.shrinkages)

    def _cost(self, nodes: Nodes) -> np.ndarray:
        return np.nan_to_num(impurities(nodes, self.recipe.criterion) * nodes.weight)

    def sized(self, nodes: Nodes) -> Nodes:
        if not (most := self.recipe.max_leaves):
            return nodes
        return nodes.trimmed(BestSubtrees(nodes, self._cost(nodes), most).splits(most))

    def _estimated(self, nodes: Nodes, tuning: Tuning) -> Nodes:
        if tuning.shrinkage:
            nodes = replace(nodes, value=shrunk_values(nodes, np.array([tuning.shrinkage]))[:, 0])
        return within_bounds(nodes, self._direction, self.data.n_classes)


class Trainer(Shaper):
    """Sorts the columns once, then fits on any subset or weighting of the rows."""

    def __init__(self, data: Dataset, recipe: Recipe, workers: Workers) -> None:
        self.workers, self.engine = workers, Engine(data, recipe, workers)
        super().__init__(data, recipe, self.engine.rules.direction)

    def order(self, position: int) -> np.ndarray:
        """A column's rows in ascending order of value, blanks last."""
        return self.engine.lists[position] >> FLAG_BITS

    def fit(
        self,
        weights: np.ndarray | None = None,
        *,
        without: Collection[str] = (),
        tuning: Tuning | None = None,
    ) -> Fitted:
        """`weights`, a mask or numbers, multiply the table's own. A given `tuning` spares the folds."""
        data, recipe = self.data, self.recipe
        present = np.ones(data.n_rows, bool) if weights is None else weights > 0
        if weights is None or weights.dtype == bool:
            weights = data.weights
        else:
            weights = weights * (1.0 if data.weights is None else data.weights)
        left_out = [at for at, column in enumerate(data.columns) if column.name in without]

        def table() -> Frontier:
            return Frontier.whole_table(self.engine, weights, left_out)

        if recipe.rules.c45:
            grown_tree = self.tree_of(c45.collapsed(self._one_tree(table(), present)))
            nodes = grown_tree.nodes
            if recipe.prune:
                nodes = c45.pruned(self.engine, grown_tree, present.nonzero()[0], weights)
            return Fitted(self.tree_of(self.sized(nodes)), Tuning(), grown_tree)
        tuning = (tuning or self._tune(table(), present, weights)) if recipe.prune else Tuning()
        return self.shaped(self._one_tree(table(), present), tuning)

    def _one_tree(self, table: Frontier, present: np.ndarray) -> Nodes:
        if present.all():
            return self._grown(table, np.ones(1, bool), "Growing")
        nodes = self._forest(table, [present], "Growing")
        return nodes.pruned(nodes.n_children > 0)

    def _forest(self, table: Frontier, masks: Sequence[np.ndarray], doing: str) -> Nodes:
        """The tree of masks[i] has the root 2·i."""
        return self._grown(table.subsets(masks), np.arange(2 * len(masks)) % 2 == 0, doing)

    def _grown(self, frontier: Frontier, roots: np.ndarray, doing: str) -> Nodes:
        return grow(
            frontier,
            roots,
            max_depth=self.recipe.max_depth,
            max_leaves=self.recipe.max_leaves,
            report=lambda share: self.workers.report(doing, share),
        )

    def _tune(self, table: Frontier, present: np.ndarray, weights: np.ndarray | None) -> Tuning:
        data, rows = self.data, present.nonzero()[0]
        fold = np.full(data.n_rows, -1, np.int8)
        fold[rows] = assign_folds(data, rows, N_FOLDS, self.recipe.seed)
        n_folds = int(fold.max()) + 1
        if n_folds < 2:
            return Tuning()
        n_folds = min(n_folds, -(-ENOUGH_HELD_OUT * N_FOLDS // len(rows)))
        together = max(SIDE_BY_SIDE_CELLS // self.engine.lists.size, 1)
        losses = []
        for first in range(0, n_folds, together):
            folds = range(first, min(first + together, n_folds))
            nodes = self.sized(self._forest(table, [present & (fold != each) for each in folds], "Tuning"))
            forest, held = self.tree_of(nodes), ((folds.start <= fold) & (fold < folds.stop)).nonzero()[0]
            values = {at: data.values[at][held] for at in forest.used}
            leaves = Predictor(forest, self.workers.threads).leaves(
                values, len(held), 2 * (fold[held] - first)
            )
            sums = held_out_sums(forest, leaves, data.y[held], None if weights is None else weights[held])
            losses.append(self.losses(forest, sums))
        return least_loss(np.sum(losses, axis=0), self.shrinkages)
