"""All that a path asks of one column, merged into one condition."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gainwood.present.conditions import level_list, levels_test, named_levels
from gainwood.table.schema import Column, Level
from gainwood.text import plain
from gainwood.tree.split import Above, AtMost, Blank, Split
from gainwood.tree.tree import Node, Tree

#: A longer list of levels is given by what it leaves out, if that is shorter.
MOST_PLAIN_LEVELS = 5


@dataclass(frozen=True, slots=True)
class Clause:
    column: Column
    #: Whether a blank passes, and with it any level that training never met.
    blank: bool = True
    #: Whether any other value does.
    filled: bool = True
    above: float | None = None
    at_most: float | None = None
    #: None for a column of numbers, and before any test.
    levels: tuple[Level, ...] | None = None

    def narrowed(self, split: Split, blends: bool) -> list["Clause"]:
        """This clause along with each branch of a split on its column."""
        named = named_levels(split)
        passing: defaultdict[int | None, list[Level]] = defaultdict(list)
        for level in self.column.levels if self.levels is None else self.levels:
            passing[named.get(level, None if blends else split.blank_branch)].append(level)
        clauses = []
        for branch, condition in enumerate(split.conditions):
            clause = replace(self, blank=self.blank and branch == split.blank_branch and not blends)
            if self.column.has_levels:
                clause = replace(clause, levels=tuple(passing[branch]), filled=bool(passing[branch]))
            elif isinstance(condition, AtMost) and (self.at_most is None or condition.threshold < self.at_most):
                clause = replace(clause, at_most=condition.threshold)
            elif isinstance(condition, Above) and (self.above is None or condition.threshold > self.above):
                clause = replace(clause, above=condition.threshold)
            elif isinstance(condition, Blank):
                clause = replace(clause, filled=False)
            if clause.above is not None and clause.at_most is not None and clause.above >= clause.at_most:
                clause = replace(clause, filled=False)
            clauses.append(clause)
        return clauses

    def __str__(self) -> str:
        """`30 < age <= 45`, `plan in {a, b} or blank`."""
        name, spell = plain(self.column.name), self.column.spell
        if not self.filled:
            return f"{name} is blank" if self.blank else f"{name} has no possible value"
        if self.levels is not None:
            text = f"{name} {self._levels_test(self.levels)}"
        elif self.at_most is not None:
            text = f"{name} <= {spell(self.at_most)}"
            text = text if self.above is None else f"{spell(self.above)} < {text}"
        elif self.above is not None:
            text = f"{name} > {spell(self.above)}"
        else:
            return f"{name} is not blank"
        return f"{text} or blank" if self.blank else text

    def _levels_test(self, levels: tuple[Level, ...]) -> str:
        column = self.column
        if self.blank and not column.ordered and len(levels) > max(MOST_PLAIN_LEVELS, len(column.levels) / 2):
            passing = set(levels)
            if others := [level for level in column.levels if level not in passing]:
                return f"not in {level_list(others)}"
        return levels_test(column, levels)


def leaf_clauses(tree: Tree) -> Iterator[tuple[Node, tuple[Clause, ...]]]:
    """Each leaf from left to right, with a clause per column in the order that its path first asks them."""
    waiting: list[tuple[Node, dict[str, Clause]]] = [(tree.root, {})]
    while waiting:
        node, clauses = waiting.pop()
        if (split := node.split) is None:
            yield node, tuple(clauses.values())
            continue
        name = split.column.name
        narrowed = clauses.get(name, Clause(split.column)).narrowed(split, tree.blends)
        branches = [(child, clauses | {name: each}) for child, each in zip(node.children, narrowed, strict=True)]
        waiting.extend(reversed(branches))
