"""Questions as conditions, and ladders as CASE expressions."""

import datetime as dt
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlglot import exp

from gainwood.errors import InputError
from gainwood.export.ladder import Ladder, NoneOf, Question, wide_columns
from gainwood.export.sql.literals import Literals, verbatim
from gainwood.export.values import common_type, stored_forms
from gainwood.table.schema import Column, Level
from gainwood.tree.split import Above, AtMost, Filled, OneOf
from gainwood.tree.tree import Tree

#: SQL Server allows 10 and SQLite's parser a few more. The rest is left for the query around the expression.
MOST_NESTED_CASES = 8

Expression = exp.Expression


def case(whens: Sequence[tuple[Expression, Expression]], otherwise: Expression) -> Expression:
    if not whens:
        return otherwise
    return exp.Case(ifs=[exp.If(this=test, true=result) for test, result in whens], default=otherwise)


class _Operand:
    """What the conditions on one column share. No syntax tree is rewritten, so they can share leaves."""

    def __init__(self, column: Column, literals: Literals, wide: bool) -> None:
        dialect, name = literals.dialect, literals.name(column.name)
        self.forms: dict[Level, list[Level]] = {}
        if column.has_levels:
            template, self.forms = _levels_as_stored(column, literals)
        elif column.kind in ("date", "datetime"):
            template = dialect.date_column if column.kind == "date" else dialect.datetime_column
        else:
            template = dialect.whole_column if wide else dialect.number_column
        self.value = verbatim(template.format(name))
        nullable = self.value.name if dialect.name == "sqlite" else name  # only there can '' become NULL
        self.is_null, self.is_not_null = verbatim(f"{nullable} IS NULL"), verbatim(f"{nullable} IS NOT NULL")
        numeric = column.kind in ("number", "integer")
        self.is_nan = verbatim(dialect.is_nan.format(name)) if numeric and dialect.is_nan else None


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
            form + dialect.text_suffix if isinstance(form, str) else form
            for form in filter(literals.can_hold, each)
        ]
        for level, each in forms.items()
    }


class Cases:
    def __init__(self, tree: Tree, literals: Literals) -> None:
        self.literals, wide = literals, wide_columns(tree)
        used = [tree.columns[at] for at in tree.used]
        self._operands = {column.name: _Operand(column, literals, column.name in wide) for column in used}
        sharing: dict[bytes, str] = {}
        for column in tree.columns:
            first = sharing.setdefault(literals.name_as_compared(column.name), column.name)
            if first != column.name and self._operands.keys() & {first, column.name}:
                raise InputError(
                    f"{literals.dialect.title} cannot tell the columns {first!r} and {column.name!r} apart. "
                    "Rename one of them and fit again."
                )

    def climbing(
        self, ladder: Ladder, spell: Callable[[Any], str], room: int = MOST_NESTED_CASES
    ) -> Expression:
        """The ladder's outcome, in no more than `room` nested CASEs."""
        return case(list(self._whens(ladder, spell, room, [])), verbatim(spell(ladder.otherwise)))

    def _whens(
        self, ladder: Ladder, spell: Callable[[Any], str], room: int, guards: list[Expression]
    ) -> Iterator[tuple[Expression, Expression]]:
        """With no room to nest, an inner ladder joins the outer one, behind the tests that lead to it."""
        for question, inner in ladder.rungs:
            tests = [*guards, self.condition(question)]
            if room > 1 or not inner.rungs:
                yield _all_of(tests), self.climbing(inner, spell, room - 1)
            else:
                yield from self._whens(inner, spell, room, tests)
                yield _all_of(tests), verbatim(spell(inner.otherwise))

    def condition(self, question: Question) -> Expression:
        """True where the answer is yes. Elsewhere it may be false or NULL, so it must never be negated."""
        operand = self._operands[question.column.name]
        blank = [operand.is_null]
        match question.condition:
            case OneOf(levels):
                return self._among(operand, levels, exp.EQ)
            case NoneOf(levels):
                return exp.Or(this=self._among(operand, levels, exp.NEQ), expression=operand.is_null)
            case AtMost(threshold):
                test = self._compared(question.column, threshold, exp.LTE)
            case Above(threshold):
                test = self._compared(question.column, threshold, exp.GT)
            case Filled():
                test = operand.is_not_null
            case _:
                test = blank.pop()
        if question.or_blank:
            for each in filter(None, [*blank, operand.is_nan]):
                test = exp.Or(this=test, expression=each)
        elif operand.is_nan and not isinstance(question.condition, AtMost):  # NaN sorts above every number
            test = exp.And(this=test, expression=exp.Not(this=operand.is_nan))
        return test

    def _among(self, operand: _Operand, levels: Sequence[Level], relation: type[Expression]) -> Expression:
        values = [verbatim(self.literals.value(form)) for level in levels for form in operand.forms[level]]
        if not values:
            return relation(this=verbatim("1"), expression=verbatim("0"))
        if len(values) == 1:
            return relation(this=operand.value, expression=values[0])
        left = operand.value if relation is exp.EQ else verbatim(f"{operand.value.name} NOT")
        return exp.In(this=left, expressions=values)

    def _compared(self, column: Column, threshold: float, relation: type[Expression]) -> Expression:
        dialect = self.literals.dialect
        if column.kind in ("date", "datetime"):
            moment = column.decode(math.floor(threshold))
            if isinstance(moment, dt.datetime):
                literal = dialect.datetime.format(moment.isoformat(" ", "microseconds"))
            else:
                literal = dialect.date.format(moment)
        elif self.literals.can_hold(threshold):
            literal = self.literals.threshold(threshold)
        else:
            relation = exp.LT if relation is exp.LTE else exp.GTE
            literal = self.literals.double(-sys.float_info.max)
        return relation(this=self._operands[column.name].value, expression=verbatim(literal))


def _all_of(tests: Sequence[Expression]) -> Expression:
    if len(tests) == 1:
        return tests[0]
    joined, *rest = (exp.Paren(this=each) if isinstance(each, exp.Or) else each for each in tests)
    for each in rest:
        joined = exp.And(this=joined, expression=each)
    return joined
