"""Looking at a table without keeping a model: `audit`, `splits` and `steps`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gainwood.errors import InputError
from gainwood.job import parted, started

if TYPE_CHECKING:
    from gainwood.assess.results import Finding
    from gainwood.present.splits import SplitRanking
    from gainwood.present.steps import Steps


def audit(table: Any, target: Any, **options: Any) -> "list[Finding]":
    """Columns that may give the answer away, and other reasons to doubt a held-out score."""
    from gainwood.assess.audit import find_problems

    with started(table, target, options) as job:
        return list(find_problems(job.trainer()))


def splits(
    table: Any, target: Any, *, where: Any = None, column: str | None = None, **options: Any
) -> "SplitRanking":
    """Every column's best split, ranked, beside the gain that chance gives. The method is id3 unless named.

    `where` selects rows: "age <= 30 and plan = basic", a dict, a Polars expression, or a list of these.
    A `column` is shown alone, with the gain at each of its thresholds.
    """
    from gainwood.present.splits import rank_splits
    from gainwood.table.where import mentioned, select

    # An ignored column may still select rows, so it is read, and left out afterwards.
    ignored = parted(options)[0].ignore
    selecting = mentioned(where, ignored)
    options |= {"method": options.get("method") or "id3", "ignore": set(ignored) - set(selecting)}
    with started(table, target, options) as job:
        weight = job.options.weight
        selection = (
            None if where is None else select(where, job.data, weight if isinstance(weight, str) else None)
        )
        data = job.data.without(selecting)
        if not data.columns:
            raise InputError("Every column but the target is ignored, so there is nothing to split on.")
        return rank_splits(replace(job, data=data).trainer(), selection, column)


def steps(
    table: Any,
    target: Any,
    *,
    levels: int | None = None,
    node: int | None = None,
    candidates: int | None = None,
    removed: bool | None = None,
    **options: Any,
) -> "Steps":
    """The working of the tree that `fit` grows with the same options, node by node.

    A large tree shows its top, unless `levels` says how many to show. `node` starts further down, `candidates`
    sets how many columns each node lists, and `removed` says whether to include the nodes that pruning took.
    """
    from gainwood.present.steps_walk import work_through

    with started(table, target, options) as job:
        return work_through(job.trainer(), levels=levels, node=node, candidates=candidates, removed=removed)
