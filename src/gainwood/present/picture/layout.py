"""A tidy top-down layout, after Reingold and Tilford, in time linear in the boxes.

templates/report.js repeats `arrange` for the boxes that a reader leaves open.
"""

from collections.abc import Sequence
from dataclasses import dataclass

GAP = 12
#: The height over which edges bend, at least and at most; wider fans get more.
LEAST_BEND, MOST_BEND, BEND_PER_WIDTH = 30, 84, 0.12


@dataclass(frozen=True)
class Box:
    """A drawn node. Its origin is the middle of its top side, and the label of its edge stands above that."""

    #: None for the stub that stands for a node's remaining branches.
    node: int | None
    #: Its parent's place among the boxes, which are breadth first; -1 for the root.
    parent: int
    width: int
    height: int
    label_height: int
    #: The width of its edge, and how far from the parent's middle that starts.
    thickness: float
    start: float
    markup: str


@dataclass(frozen=True)
class Arrangement:
    width: int
    height: int
    #: By the box's place: its origin, and the path of the edge that leads to it.
    origins: dict[int, tuple[int, int]]
    edges: dict[int, str]


@dataclass
class _Outline:
    """The two sides of a subtree at each depth, deepest first, each measured from its own `shift`."""

    left: list[float]
    right: list[float]
    shift: float = 0


def arrange(boxes: Sequence[Box], places: Sequence[int]) -> Arrangement:
    """Position the boxes at `places`, which ascend and hold the parent of each."""
    across = _across(boxes, places)
    rows: list[list[int]] = []
    depth = {-1: -1}
    for at in places:
        depth[at] = depth[boxes[at].parent] + 1
        if depth[at] == len(rows):
            rows.append([])
        rows[-1].append(at)

    origins: dict[int, tuple[int, int]] = {0: (across[0], 0)}
    edges, floor = {}, boxes[0].height
    for row in rows[1:]:
        reach = max(abs(across[at] - across[boxes[at].parent]) for at in row)
        ceiling = floor + int(min(max(reach * BEND_PER_WIDTH, LEAST_BEND), MOST_BEND))
        top, middle = ceiling + max(boxes[at].label_height for at in row), (floor + ceiling) // 2
        for at in row:
            x, (parent_x, parent_top) = across[at], origins[boxes[at].parent]
            start = f"{parent_x + boxes[at].start:.1f}"
            origins[at] = x, top
            edges[at] = f"M{start} {parent_top + 9}V{floor}C{start} {middle} {x} {middle} {x} {ceiling}V{top}"
        floor = top + max(boxes[at].height for at in row)
    return Arrangement(max(across[at] + boxes[at].width // 2 for at in places), floor, origins, edges)


def _across(boxes: Sequence[Box], places: Sequence[int]) -> dict[int, int]:
    children: dict[int, list[int]] = {at: [] for at in (-1, *places)}
    for at in places:
        children[boxes[at].parent].append(at)
    outlines: dict[int, _Outline] = {}
    offsets = {0: 0.0}
    for at in reversed(places):
        outline = _Outline([], [])
        for child in children[at]:
            offsets[child], outline = _set_beside(outline, outlines.pop(child))
        middle = offsets[children[at][-1]] // 2 if children[at] else 0
        for child in children[at]:
            offsets[child] -= middle
        outline.shift -= middle
        outline.left.append(-boxes[at].width / 2 - outline.shift)
        outline.right.append(boxes[at].width / 2 - outline.shift)
        outlines[at] = outline
    across = {-1: int(-min(outlines[0].left) - outlines[0].shift)}
    for at in places:
        across[at] = across[boxes[at].parent] + int(offsets[at])
    return across


def _set_beside(placed: _Outline, new: _Outline) -> tuple[float, _Outline]:
    """How far right `new` must move, and the outline of both. Only the depths that they share are visited."""
    shared = range(-min(len(placed.left), len(new.left)), 0)
    offset = max((placed.right[at] + placed.shift - new.left[at] - new.shift + GAP for at in shared), default=0)
    new.shift += offset
    if len(placed.left) > len(new.left):
        for at in shared:
            placed.right[at] = new.right[at] + new.shift - placed.shift
        return offset, placed
    for at in shared:
        new.left[at] = placed.left[at] + placed.shift - new.shift
    return offset, new
