"""What a model keeps of its training rows, beyond the tree's own counts, so that new rows can be compared."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from gainwood.kernels.layout import BLANK, NEW_VALUE
from gainwood.table.encode import is_blank
from gainwood.tree.tree import Tree

if TYPE_CHECKING:
    from gainwood.grow.trainer import Trainer

#: Enough to judge any change that matters, at a small part of the cost of a large fit.
MOST_TALLIED_ROWS = 20_000


@dataclass(frozen=True)
class ColumnProfile:
    blanks: int
    #: Rows whose level no other row has. Like rows will have about as many unseen levels (Good and Turing).
    lone: int = 0


@dataclass(frozen=True)
class Profile:
    """Counts only: it holds no value of any row."""

    #: The columns that the tree uses.
    columns: dict[str, ColumnProfile]
    weighted: bool = False
    #: See `clustering`.
    clustering: float = 1.0
    #: The `tally` of up to MOST_TALLIED_ROWS, node after node. Empty unless weights or blended blanks make it
    #: differ from the tree's own counts.
    tallies: tuple[float, ...] = ()

    def within(self, tree: Tree, kept: np.ndarray) -> "Profile":
        """For a pruned tree, whose nodes had the numbers `kept`."""
        used = {tree.columns[at].name for at in tree.used}
        return replace(
            self,
            columns={name: each for name, each in self.columns.items() if name in used},
            tallies=tuple(_by_node(tree, self.tallies)[kept].ravel().tolist()) if self.tallies else (),
        )

    def verify(self, tree: Tree) -> None:
        """Raises ValueError unless a fit of `tree` could have made this."""
        rows = tree.root.rows
        sound = self.columns.keys() == {tree.columns[at].name for at in tree.used}
        sound &= all(0 <= each.blanks <= rows and 0 <= each.lone <= rows for each in self.columns.values())
        sound &= 1 <= self.clustering <= rows
        if self.tallies:
            sound &= len(self.tallies) == tree.n_nodes * (len(tree.classes) or 3)
            sound = sound and _adds_up(tree, _by_node(tree, self.tallies))
        if not sound:
            raise ValueError("its profile of the training rows does not fit its tree")


def profile_of(trainer: "Trainer", tree: Tree) -> Profile:
    data, columns = trainer.data, {}
    for at in tree.used:
        entries = trainer.engine.lists[at]  # sorted, blanks last, so no value has to be read
        n_filled, lone = bisect_left(entries, BLANK, key=lambda entry: entry & BLANK), 0
        if tree.columns[at].has_levels:
            starts = np.append(entries[:n_filled] & NEW_VALUE > 0, True)
            lone = int(np.count_nonzero(starts[:-1] & starts[1:]))
        columns[tree.columns[at].name] = ColumnProfile(data.n_rows - n_filled, lone)
    profile = Profile(columns, data.weights is not None, clustering(data.group and data.group[1]))
    if profile.weighted or (tree.blends and any(each.blanks for each in columns.values())):
        from gainwood.tree.predict import Predictor

        rows: np.ndarray | slice = slice(None)
        if data.n_rows > MOST_TALLIED_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(data.n_rows, MOST_TALLIED_ROWS, replace=False))
        y, values = data.y[rows], {at: data.values[at][rows] for at in tree.used}
        leaves = Predictor(tree, trainer.workers.threads).leaves(values, len(y))
        return replace(profile, tallies=tuple(tally(tree, leaves, y).ravel().tolist()))
    return profile


def clustering(group: np.ndarray | None) -> float:
    """The size of the average row's group: at worst, that many rows say no more than one."""
    if group is None or not len(group):
        return 1.0
    blank = is_blank(group)
    sizes = np.unique(group[~blank], return_counts=True)[1]
    return float((sizes @ sizes + blank.sum()) / len(group))


def tally(tree: Tree, leaves: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Per node, counting each row once: the rows of each class, or the rows, their mean and variance."""
    nodes, n_classes = tree.nodes, len(tree.classes)
    if n_classes:
        counts = np.bincount(leaves * n_classes + y, minlength=len(nodes) * n_classes)
        return nodes.summed_upwards(counts.reshape(-1, n_classes) * 1.0)
    above = y - tree.root.mean
    sums = np.column_stack([np.bincount(leaves, each, len(nodes)) for each in (None, above, above**2)])
    rows, total, squares = nodes.summed_upwards(sums).T
    mean = total / np.maximum(rows, 1)
    variance = np.maximum(squares / np.maximum(rows, 1) - mean**2, 0)
    return np.column_stack([rows, mean + tree.root.mean, variance])


def training_tally(tree: Tree, profile: Profile | None) -> np.ndarray:
    if profile and profile.tallies:
        return _by_node(tree, profile.tallies)
    nodes = tree.nodes
    rows = nodes.weight * (tree.root.rows / tree.root.weight) if tree.blends else nodes.rows
    if tree.classes:
        return nodes.stats * (rows / np.where(nodes.weight > 0, nodes.weight, math.inf))[:, None]
    return np.column_stack([rows, nodes.stats])


def tallied_rows(tree: Tree, tallies: np.ndarray) -> np.ndarray:
    return tallies.sum(axis=1) if tree.classes else tallies[:, 0]


def _by_node(tree: Tree, tallies: tuple[float, ...]) -> np.ndarray:
    return np.reshape(tallies, (-1, len(tree.classes) or 3))


def _adds_up(tree: Tree, tallies: np.ndarray) -> bool:
    rows = tallied_rows(tree, tallies)
    from_leaves = tree.nodes.summed_upwards(np.where(tree.nodes.n_children == 0, rows, 0))
    never_negative = tallies if tree.classes else tallies[:, ::2]
    return bool(0 < rows[0] <= tree.root.rows and (from_leaves == rows).all() and (never_negative >= 0).all())
