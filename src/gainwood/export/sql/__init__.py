"""The tree as SQL that gives what `predict`, `predict_proba` or `apply` gives."""

from collections.abc import Mapping, Sequence
from typing import Any

from gainwood.errors import InputError, import_extra, unknown
from gainwood.export.sql.dialects import dialect_named
from gainwood.table.encode import UNSEEN, level_positions
from gainwood.tree.tree import Tree

OUTPUTS = ("prediction", "probabilities", "leaf")


def to_sql(
    tree: Tree,
    dialect: str = "duckdb",
    *,
    output: str = "prediction",
    probability_of: Any = None,
    table: str | Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
) -> str:
    """One expression or, given a `table`, a SELECT of its columns and the result.

    `output` is "prediction", "leaf" or "probabilities", which gives a named expression per class.
    `probability_of` gives the probability of that one class instead.
    `rename` gives the database's name for each column that has another one there.
    """
    engine, classes = dialect_named(dialect), wanted_classes(tree, output, probability_of)
    parts, stored = table_parts(table), stored_names(tree, rename)
    import_extra("sqlglot", "sql")
    from gainwood.export.sql.query import Query

    query = Query(tree, engine, stored)
    if classes:
        expressions = [query.estimate(position) for position in classes]
        names = [f"probability_{tree.classes[position]}" for position in classes]
    else:
        expressions, names = [query.leaf() if output == "leaf" else query.prediction()], [output]
    if parts or (classes and probability_of is None):
        return query.named(expressions, names, parts)
    return query.bare(expressions[0])


def wanted_classes(tree: Tree, output: str, probability_of: Any) -> list[int]:
    """The positions of the classes whose probabilities are asked for, if any are."""
    if output not in OUTPUTS:
        raise unknown("SQL output", output, OUTPUTS)
    if output != "probabilities" and probability_of is None:
        return []
    if not tree.classes:
        raise InputError("A regression tree has no class probabilities. Export its prediction.")
    if output == "leaf":
        raise InputError("Ask for the leaf or for the probability of a class, not for both.")
    if probability_of is None:
        return list(range(len(tree.classes)))
    positions = level_positions(tree.target, [probability_of])
    if positions == [UNSEEN]:
        raise unknown("class", probability_of, tree.classes)
    return positions


def table_parts(table: str | Sequence[str] | None) -> list[str]:
    """`schema.table` is cut at its dots. A list is taken as it is, for names that hold one."""
    if table is None:
        return []
    parts = table.split(".") if isinstance(table, str) else list(table)
    if not 1 <= len(parts) <= 3 or not all(part and isinstance(part, str) for part in parts):
        raise InputError(f"Name the table as TABLE, SCHEMA.TABLE or DATABASE.SCHEMA.TABLE, not {table!r}.")
    return parts


def stored_names(tree: Tree, rename: Mapping[str, str] | None) -> dict[str, str]:
    """The name of each of the model's columns in the database."""
    names = {column.name: column.name for column in tree.columns}
    for name, stored in (rename or {}).items():
        if name not in names:
            raise unknown("column", name, names)
        names[name] = str(stored)
    return names
