"""Questions as conditions, and ladders as CASE expressions."""

import datetime as dt
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlglot import exp

from gainwood.errors import InputError
from gainwood.export.ladder import Ladder, NoneOf, Question
from gainwood.export.sql.literals import RENAMING, Literals
from gainwood.export.values import common_type, stored_forms
from gainwood.table.schema import Column, Level
from gainwood.tree.split import Above, AtMost, Filled, OneOf
from gainwood.tree.tree import Tree

#: SQL Server allows 10 and SQLite's parser a few more. The rest is left for the query around the expression.
MOST_NESTED_CASES = 8


class _Operand:
    """The SQL that the conditions on one column share."""

    def __init__(self, column: Column, name: str, literals: Literals) -> None:
        dialect = literals.dialect
        self.forms: dict[Level, list[Level]] = {}
        if column.has_levels:
            template, self.forms = _levels_as_stored(column, literals)
        else:
            template = {"date": dialect.date_column, "datetime": dialect.datetime_column}.get(column.kind, "{}")
        self.value = template.format(name)
        nullable = self.value if dialect.name == "sqlite" else name  # only there can '' become NULL
        self.is_blank, self.is_filled = f"{nullable} IS NULL", f"{nullable} IS NOT NULL"
        #: NaN sorts above every number, so it must be kept from passing `>`.
        self.and_not_nan = ""
        if column.kind in ("number", "integer") and dialect.is_nan:
            self.is_blank += f" OR {dialect.is_nan.format(name)}"
            self.and_not_nan = f" AND NOT {dialect.is_nan.format(name)}"


def _levels_as_stored(column: Column, literals: Literals) -> tuple[str, dict[Level, list[Level]]]:
    """The template that makes the column fit to compare, and what to compare it with for each level."""
    dialect, held, forms = literals.dialect, common_type(column.levels), stored_forms(column)
    if held is bool and dialect.name == "sqlite":  # it has no booleans, and people store any of these
        return "LOWER({})", {False: ["0", "0.0", "false"], True: ["1", "1.0", "true"]}
    if held is not str:
        holdable = {level: list(filter(literals.can_hold, each)) for level, each in forms.items()}
        return dialect.float_level_column if held is float else "{}", holdable
    words = {str(level).lower(): level for level in column.levels}
    if not dialect.has_booleans and words.keys() <= {"false", "true"}:  # a boolean column holds 0 and 1
        for word, level in words.items():
            forms[level].append((int if dialect.name == "sqlite" else str)(int(word == "true")))
    return dialect.text_column, {
        level: [
            form + dialect.text_suffix if isinstance(form, str) else form for form in filter(literals.can_hold, each)
        ]
        for level, each in forms.items()
    }


class Cases:
    def __init__(self, tree: Tree, literals: Literals, names: Mapping[str, str]) -> None:
        """`names` gives each of the tree's columns its name in the database."""
        self.literals, self.names = literals, names
        self._operands = {
            column.name: _Operand(column, literals.name(names[column.name]), literals)
            for column in (tree.columns[at] for at in tree.used)
        }
        sharing: dict[bytes, str] = {}
        for name, stored in names.items():
            first = sharing.setdefault(literals.name_as_compared(stored), name)
            if first != name and self._operands.keys() & {first, name}:
                raise InputError(
                    f"{literals.dialect.title} cannot tell the column {stored!r} from {names[first]!r}. " + RENAMING
                )

    def case(self, whens: Iterable[tuple[str, str]], otherwise: str) -> str:
        # SQLGlot takes a plain string in a syntax tree for finished SQL.
        ifs = [exp.If(this=test, true=result) for test, result in whens]
        return self.literals.sql(exp.Case(ifs=ifs, default=otherwise)) if ifs else otherwise

    def climbing(self, ladder: Ladder, spell: Callable[[Any], str], room: int = MOST_NESTED_CASES) -> str:
        """The ladder's outcome, in no more than `room` nested CASEs."""
        return self.case(self._whens(ladder, spell, room, ""), spell(ladder.otherwise))

    def _whens(self, ladder: Ladder, spell: Callable[[Any], str], room: int, guard: str) -> Iterator[tuple[str, str]]:
        """With no room to nest, an inner ladder joins the outer one, behind the tests that lead to it."""
        for question, inner in ladder.rungs:
            test, joins = self.condition(question), room == 1 and inner.rungs
            test = guard + (f"({test})" if question.or_blank and (guard or joins) else test)
            if joins:
                yield from self._whens(inner, spell, room, f"{test} AND ")
            nests = inner.rungs and not joins
            yield test, self.climbing(inner, spell, room - 1) if nests else spell(inner.otherwise)

    def condition(self, question: Question) -> str:
        """True where the answer is yes. Elsewhere it may be false or NULL, so it must never be negated."""
        operand = self._operands[question.column.name]
        match question.condition:
            case OneOf(levels):
                test = self._among(operand, levels, "=")
            case NoneOf(levels):
                test = self._among(operand, levels, "<>")
            case AtMost(threshold):
                test = f"{operand.value} {self._compared(question.column, '<=', threshold)}"
            case Above(threshold):
                test = f"{operand.value} {self._compared(question.column, '>', threshold)}"
                test += "" if question.or_blank else operand.and_not_nan
            case Filled():
                test = operand.is_filled + operand.and_not_nan
            case _:
                return operand.is_blank
        return f"{test} OR {operand.is_blank}" if question.or_blank else test

    def _among(self, operand: _Operand, levels: Sequence[Level], relation: str) -> str:
        values = [self.literals.value(form) for level in levels for form in operand.forms[level]]
        if len(values) < 2:
            return f"{operand.value} {relation} {values[0]}" if values else f"1 {relation} 0"
        subject = operand.value if relation == "=" else f"{operand.value} NOT"
        return self.literals.sql(exp.In(this=subject, expressions=values))

    def _compared(self, column: Column, relation: str, threshold: float) -> str:
        dialect = self.literals.dialect
        if column.kind in ("date", "datetime"):
            moment = column.decode(math.floor(threshold))
            if isinstance(moment, dt.datetime):
                return f"{relation} {dialect.datetime.format(moment.isoformat(' ', 'microseconds'))}"
            return f"{relation} {dialect.date.format(moment)}"
        if not self.literals.can_hold(threshold):  # -inf, which every number there is above
            return f"{'<' if relation == '<=' else '>='} {self.literals.double(-sys.float_info.max)}"
        return f"{relation} {dialect.threshold.format(self.literals.number(threshold).removesuffix('.0'))}"
