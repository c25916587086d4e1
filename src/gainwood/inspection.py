"""Looking at a table without keeping a model: `audit`, `splits` and `steps`."""

from typing import TYPE_CHECKING, Any

from gainwood.job import started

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
    """Every column's best split of the rows that meet `where`, ranked; or every threshold of one `column`."""
    from gainwood.present.splits import rank_splits

    with started(table, target, options) as job:
        return rank_splits(job.data, job.recipe, job.workers, where=where, column=column)


def steps(table: Any, target: Any, *, levels: int | None = None, **options: Any) -> "Steps":
    """The working of a whole tree, node by node, for its top `levels`."""
    from gainwood.present.steps import work_through

    with started(table, target, options) as job:
        return work_through(job.trainer(), levels=levels)
