"""The one meaning of a split, which prediction, text, rules, pictures and exports all share."""

from dataclasses import dataclass

from gainwood.table.schema import Column, Level


@dataclass(frozen=True, slots=True)
class AtMost:
    """`x <= threshold`, in the column's encoding. It is an int where float64 would round it, and may be -inf."""

    threshold: float


@dataclass(frozen=True, slots=True)
class Above:
    threshold: float


@dataclass(frozen=True, slots=True)
class OneOf:
    """In the column's order. The levels of an ordered column are always neighbours."""

    levels: tuple[Level, ...]


@dataclass(frozen=True, slots=True)
class Filled:
    """Any number."""


@dataclass(frozen=True, slots=True)
class Blank:
    """No value passes: the branch holds blanks alone, and whatever goes where they go."""


Condition = AtMost | Above | OneOf | Filled | Blank


@dataclass(frozen=True, slots=True)
class Split:
    """A value takes the branch whose condition it meets.

    A blank, and a level that no condition names, goes down each branch with its share in `blank_shares`. That
    is all down `blank_branch`, unless the tree blends; then `blank_branch` is the largest.
    """

    column: Column
    conditions: tuple[Condition, ...]
    blank_shares: tuple[float, ...]
    blank_branch: int

    def branch(self, value: float) -> int | None:
        """The branch whose condition an encoded value meets, or None if it goes where blanks go."""
        if value != value or (self.column.has_levels and value < 0):
            return None
        for branch, condition in enumerate(self.conditions):
            match condition:
                case AtMost(threshold) if value <= threshold:
                    return branch
                case OneOf(levels) if self.column.levels[int(value)] in levels:
                    return branch
                case Above() | Filled():
                    return branch
        return None
