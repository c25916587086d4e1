"""The nodes of a tree as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

LEAF = -1


def offsets(sizes: np.ndarray) -> np.ndarray:
    """Where each of several runs starts when they are laid end to end, and where the last one stops."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=starts[1:], dtype=np.int64)
    return starts


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Every position of the runs that begin at `starts`, run after run."""
    packed = offsets(sizes)
    return np.arange(packed[-1]) + (starts - packed[:-1]).repeat(sizes)


@dataclass(frozen=True, eq=False)
class Nodes:
    """Breadth first: the roots, then the children of each node in turn. A model has one root."""

    n_children: np.ndarray
    #: The position of the column tested, or LEAF.
    column: np.ndarray
    #: `x <= threshold` takes branch 0. Infinity parts filled from blank; NaN marks a split by levels.
    threshold: np.ndarray
    #: The threshold where it is a whole number that float64 would round, and 0 elsewhere.
    wide_threshold: np.ndarray
    #: The branch of a blank or an unseen level.
    blank: np.ndarray
    #: The branch of the training levels that the node does not list.
    rest: np.ndarray
    #: How many levels the node lists in `level_code`, ascending, with their branches in `level_branch`.
    n_listed: np.ndarray
    rows: np.ndarray
    weight: np.ndarray
    #: The training weight of each class, or the mean and the variance.
    stats: np.ndarray
    #: What the node predicts: a probability per class, or one number.
    value: np.ndarray
    level_code: np.ndarray
    level_branch: np.ndarray

    def __len__(self) -> int:
        return len(self.n_children)

    @cached_property
    def n_roots(self) -> int:
        return len(self) - int(self.n_children.sum())

    @cached_property
    def first_child(self) -> np.ndarray:
        return offsets(self.n_children)[:-1] + self.n_roots

    @cached_property
    def level_start(self) -> np.ndarray:
        return offsets(self.n_listed)

    @cached_property
    def parent(self) -> np.ndarray:
        """-1 for a root."""
        return np.concatenate([np.full(self.n_roots, -1), np.arange(len(self)).repeat(self.n_children)])

    @cached_property
    def generations(self) -> list[slice]:
        """The nodes at each depth."""
        found = [slice(0, self.n_roots)]
        while (start := found[-1].stop) < len(self):
            found.append(slice(start, int(self.first_child[start])))
        return found

    @cached_property
    def depth(self) -> np.ndarray:
        sizes = [each.stop - each.start for each in self.generations]
        return np.arange(len(sizes)).repeat(sizes)

    def summed_upwards(self, own: np.ndarray) -> np.ndarray:
        """Each node's own figure plus those of all the nodes under it."""
        total = own.copy()
        for generation in reversed(self.generations[1:]):
            np.add.at(total, self.parent[generation], total[generation])
        return total

    def pruned(self, splits: np.ndarray, root: int = 0) -> "Nodes":
        """The tree under `root`, in which only the nodes marked in `splits` keep their children."""
        return self.relinked(self.first_child, np.where(splits, self.n_children, 0), root)

    def relinked(self, first_child: np.ndarray, n_children: np.ndarray, root: int = 0) -> "Nodes":
        """The tree that these links lead to from `root`, put in order again."""
        order = self.breadth_first(first_child, n_children, root)
        taken = {name: getattr(self, name)[order] for name in _PER_NODE}
        taken["n_children"] = n_children[order]
        leaf = taken["n_children"] == 0
        for name, at_leaf in AT_LEAF.items():
            taken[name][leaf] = at_leaf
        listed = ranges(self.level_start[order], taken["n_listed"])
        return replace(
            self, **taken, level_code=self.level_code[listed], level_branch=self.level_branch[listed]
        )

    @staticmethod
    def breadth_first(first_child: np.ndarray, n_children: np.ndarray, root: int) -> np.ndarray:
        generations = [np.array([root])]
        while len(last := generations[-1]):
            generations.append(ranges(first_child[last], n_children[last]))
        return np.concatenate(generations)

    @staticmethod
    def joined(parts: Sequence["Nodes"]) -> "Nodes":
        """The arrays end to end. Unless the parts are successive generations, `relinked` must follow."""
        return Nodes(
            *(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Nodes))
        )


AT_LEAF = {"column": LEAF, "threshold": np.nan, "wide_threshold": 0, "blank": 0, "rest": 0, "n_listed": 0}
_PER_NODE = [each.name for each in fields(Nodes) if not each.name.startswith("level_")]
