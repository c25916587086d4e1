"""Validation, the audit and the profile, for a table that no worker can hold. Samples stay on the workers."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from distributed import Future

from gainwood.assess.audit import find_problems
from gainwood.assess.holdout import Folds, OwnRows, plan_folds
from gainwood.assess.profile import ColumnProfile, Profile, clustering, tally
from gainwood.assess.results import Finding, ScoreWithout, Validation
from gainwood.assess.validate import score_without, validate
from gainwood.cluster.pieces import Piece, Selection, Spread, Stretch, joined
from gainwood.cluster.pool import task
from gainwood.cluster.tallies import add_up
from gainwood.errors import InputError
from gainwood.grow.engine import scoring_rules
from gainwood.grow.methods import Recipe, Tuning
from gainwood.grow.shaping import Fitted, Shaper
from gainwood.grow.trainer import N_FOLDS, NAMING_SHARE, Trainer
from gainwood.table.dataset import Dataset
from gainwood.table.encode import as_float, is_blank
from gainwood.tree.predict import Predictor
from gainwood.tree.tree import Tree
from gainwood.workers import Workers

#: One part in this many is held out for the score.
SCORED_PARTS = 10
#: Added to the seed, so that samples, parts and scored rows are drawn independently.
SAMPLE_DRAW, PART_DRAW, SCORE_DRAW = (each << 64 for each in range(3))


@dataclass(frozen=True)
class Holdout:
    scheme: str
    #: Rows in all of these are scored, and rows in any are not learned from. Empty if none can be spared.
    scored: tuple[Stretch, ...]
    #: About what share of the table is scored.
    share: float
    #: For tuning, among the other rows.
    folds: tuple[Stretch, ...]

    def samples(self, table: Spread, seed: int) -> tuple[Selection, Selection]:
        """Of the rows to learn from, and of those to score."""
        drawn = Stretch("row", seed + SCORE_DRAW, high=table.sample_rows / (self.share * table.n_rows))
        return replace(sampled(table, seed), outside=self.scored), Selection((*self.scored, drawn))


def sampled(table: Spread, seed: int) -> Selection:
    return Selection((Stretch("row", seed + SAMPLE_DRAW, high=table.sample_rows / table.n_rows),))


def plan_holdout(sample: Dataset, seed: int) -> Holdout:
    """The borders come from the sample, so each part is known to have rows, however few groups there are."""
    plan_folds(sample, seed)  # refuses a group or time column that cannot be used
    piece, whole = Piece.of(sample), Stretch("group" if sample.group else "row", seed + PART_DRAW)
    if sample.group:
        piece = piece.take(~is_blank(sample.group[1]))
    draws = np.unique(whole.positions(piece)) if sample.group else np.linspace(0, 1, 1000, endpoint=False)
    last = len(draws) - math.ceil(len(draws) / (N_FOLDS if sample.time else SCORED_PARTS))
    scored = [replace(whole, low=draws[last])] if sample.group or not sample.time else []
    scheme = f"holding out one part in {SCORED_PARTS}"
    if sample.time:
        scored.append(Stretch("time", 0, low=_latest_start(sample)))
        scheme = f"holding out the latest by {sample.time[0].name}"
    scheme += f" with each {sample.group[0].name} kept together" if sample.group else ""

    def learned(within: tuple[Stretch, ...], outside: tuple[Stretch, ...]) -> bool:
        return bool(Selection(within, (*outside, *scored)).marks(piece).any())

    share = float(Selection(tuple(scored)).marks(piece).mean())
    if not (share and learned((), ())):
        scored = []
    n_learned = last if any(each.by == whole.by for each in scored) else len(draws)
    borders = np.append(draws, 1)[np.unique(np.arange(N_FOLDS + 1) * n_learned // N_FOLDS)]
    folds = (replace(whole, low=low, high=high) for low, high in pairwise(borders))
    return Holdout(scheme, tuple(scored), share, tuple(f for f in folds if learned((f,), ()) and learned((), (f,))))


def _latest_start(sample: Dataset) -> float:
    plan = plan_folds(replace(sample, group=None), 0)
    assert plan is not None and sample.time is not None
    (earlier, latest), times = plan.parts[0], as_float(sample.time[1])
    if times[earlier].max() >= times[latest].min():
        raise InputError(f"The time column {sample.time[0].name!r} holds text. Turn it into dates or numbers.")
    return float(times[latest].min())


def audit(sample: Dataset, own: OwnRows | None, recipe: Recipe) -> tuple[Finding, ...]:
    with Workers(1) as workers:
        return find_problems(Trainer(sample, recipe, workers), own)


class _Grown(Trainer):
    """Answers validation's request for a fit with the tree that the cluster grew without the scored rows."""

    def __init__(self, data: Dataset, recipe: Recipe, fitted: Fitted) -> None:
        Shaper.__init__(self, data, recipe, scoring_rules(data.columns, recipe, 0).direction)
        self.workers, self._fitted = Workers(1), fitted

    def fit(self, weights: Any = None, *, without: Collection[str] = (), tuning: Tuning | None = None) -> Fitted:
        return self._fitted


def _trial(
    sample: Dataset, held: Dataset | OwnRows, trial: Fitted, recipe: Recipe, scheme: str
) -> tuple[Trainer, Folds | OwnRows]:
    if isinstance(held, OwnRows):
        return _Grown(sample, recipe, trial), held
    data = joined(Piece.of(sample), Piece.of(held)).as_dataset(sample)
    learned = np.arange(data.n_rows) < sample.n_rows
    return _Grown(data, recipe, trial), Folds(scheme, ((learned, (~learned).nonzero()[0]),))


def validation_of(
    sample: Dataset, held: Dataset | OwnRows, trial: Fitted, final: Fitted, recipe: Recipe, scheme: str
) -> Validation | None:
    """`sample` is of the rows that `trial` learned from."""
    trainer, plan = _trial(sample, held, trial, recipe, scheme)
    if (found := validate(trainer, plan, final, ())) is None:
        return None
    trees = trainer.subtrees(final.grown, [each.leaves for each in found.by_size])
    by_size = (replace(each, training=_training_score(tree)) for each, tree in zip(found.by_size, trees, strict=True))
    return replace(found, training_score=_training_score(final.tree), by_size=tuple(by_size))


def score_of(
    sample: Dataset, held: Dataset | OwnRows, trial: Fitted, recipe: Recipe, left_out: tuple[str, ...]
) -> ScoreWithout:
    return score_without(*_trial(sample, held, trial, recipe, ""), left_out)


def _training_score(tree: Tree) -> float:
    """The leaves' own counts give it for all rows."""
    nodes, leaves = tree.nodes, (tree.nodes.n_children == 0).nonzero()[0]
    if tree.classes:
        return min(float(nodes.stats[leaves, tree.labels[leaves]].sum()) / tree.root.weight, 1.0)
    errors = nodes.stats[leaves, 1] + (nodes.stats[leaves, 0] - nodes.value[leaves, 0]) ** 2
    spread = tree.root.impurity
    return 1 - float(np.average(errors, weights=nodes.weight[leaves])) / spread if spread else 0.0


def row_names(table: Spread) -> list[str]:
    """The columns that `Trainer` never splits on when it tunes: nearly every row has a level of its own."""
    least, columns = NAMING_SHARE * table.n_rows, table.schema.columns
    suspects = [at for at, each in enumerate(columns) if len(each.levels) > least > 5 and not each.ordered]
    return [name for name, each in _column_profiles(table, suspects).items() if each.lone > least]


def profile_of(table: Spread, sample: Future, tree: Tree) -> Profile:
    profile = Profile(_column_profiles(table, tree.used), table.schema.weights is not None)
    return table.pool.result(task(_with_sample, sample, profile=profile, tree=tree))


def _column_profiles(table: Spread, positions: list[int]) -> dict[str, ColumnProfile]:
    if not positions:
        return {}
    n_levels = {at: len(table.schema.columns[at].levels) for at in positions}
    counts = table.pool.total([task(_count_cells, each, n_levels=n_levels) for each in table.pieces], add_up)
    by_column = np.split(counts, np.cumsum([1 + each for each in n_levels.values()])[:-1])
    return {
        table.schema.columns[at].name: ColumnProfile(int(each[0]), int(np.count_nonzero(each[1:] == 1)))
        for at, each in zip(positions, by_column, strict=True)
    }


def _count_cells(piece: Piece, n_levels: dict[int, int]) -> np.ndarray:
    """For each column, its blanks and then the rows of each of its levels."""
    counts = []
    for at, size in n_levels.items():
        blank = is_blank(piece.values[at])
        counts.append(np.array([np.count_nonzero(blank)]))
        if size:
            counts.append(np.bincount(piece.values[at][~blank].astype(np.intp), minlength=size))
    return np.concatenate(counts)


def _with_sample(sample: Dataset, profile: Profile, tree: Tree) -> Profile:
    if sample.group:  # a row's companions are sampled at the same rate as all rows
        size = 1 + (clustering(sample.group[1]) - 1) * tree.root.rows / sample.n_rows
        profile = replace(profile, clustering=min(size, tree.root.rows))
    if profile.weighted:
        leaves = Predictor(tree, 1).leaves(sample.values, sample.n_rows)
        profile = replace(profile, tallies=tuple(tally(tree, leaves, sample.y).ravel().tolist()))
    return profile
