"""Trees of a given number of leaves, spent where they help most."""

import numpy as np

from gainwood.kernels.prune import best_by_size, count_leaves, spend_leaves
from gainwood.tree.nodes import Nodes, offsets

#: A tree is grown to this many times the splits that it may keep, so that a weak split can lead to a strong one.
OVERGROWTH = 4


class LeafBudget:
    """Lets a generation take the splits that best-first growth to OVERGROWTH times the size could reach."""

    def __init__(self, max_leaves: int, n_roots: int) -> None:
        self._most = OVERGROWTH * (max_leaves - 1)
        # Per node of the frontier, and per split taken: its tree, and the weakest gain on the way down to it.
        self._nodes = np.column_stack([np.arange(n_roots), np.full(n_roots, np.inf)])
        self._taken = np.empty((0, 2))

    def affordable(self, node: np.ndarray, gain: np.ndarray) -> np.ndarray:
        offered = self._nodes[node]
        offered[:, 1] = np.minimum(offered[:, 1], gain)
        splits = np.concatenate([self._taken, offered])
        order = np.lexsort((-splits[:, 1], splits[:, 0]))
        kept = np.empty(len(splits), bool)
        kept[order] = np.arange(len(splits)) - splits[order, 0].searchsorted(splits[order, 0]) < self._most
        new = kept[len(self._taken) :]
        self._nodes, self._taken = offered[new], splits[kept]
        return new

    def descend(self, n_branches: np.ndarray) -> None:
        self._nodes = self._nodes.repeat(n_branches, axis=0)


class BestSubtrees:
    """For every size up to `most` leaves, the subtree with the least training cost."""

    def __init__(self, nodes: Nodes, cost: np.ndarray, most: int) -> None:
        self._nodes, self._links = nodes, (nodes.first_child, nodes.n_children)
        self._room = np.zeros((len(nodes), 2), np.int64)
        count_leaves(*self._links, most, self._room)
        starts = offsets(self._room.ravel())
        self._start, self._share = starts[:-1].reshape(-1, 2), np.empty(starts[-1], np.int32)
        self._least = np.empty(starts[-1])
        best_by_size(*self._links, cost, self._room, self._start, self._least, self._share)

    def splits(self, n_leaves: int) -> np.ndarray:
        """Marks the nodes that split when each root has at most `n_leaves`."""
        leaves = np.zeros(len(self._nodes), np.int64)
        leaves[: self._nodes.n_roots] = n_leaves
        spend_leaves(*self._links, self._room, self._start, self._share, leaves)
        return leaves > 1
