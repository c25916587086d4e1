"""Scores from actual values, estimates and weights, with their intervals. No tree is involved."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gainwood.assess.results import ClassScore, Histogram, Validation, Verdict
from gainwood.table.encode import is_blank
from gainwood.tree.tree import choose_labels

Z = 1.959964
#: Each fold's rows train the other folds' trees, so their errors move together, and the final tree is yet
#: another. Nadeau and Bengio (2003) put the variance at 2.25 times that of independent rows, for five folds.
FOLD_OVERLAP = 2.0
#: With fewer independent rows than this, not beating the baseline says little.
FEWEST_TO_TELL = 50
#: Nor does it, if the tree seems to remove this share of the baseline's loss and chance still explains that.
LARGE_GAIN = 0.2
RESIDUAL_BINS = 20


@dataclass(frozen=True)
class HeldOut:
    """Rows that a tree never saw, and what it said of them."""

    #: Positions among the classes, negative for one that training never met; or numbers.
    actual: np.ndarray
    #: A row of class probabilities, or of one number, per row.
    estimates: np.ndarray
    #: The one row of estimates that knows no column: the training rows' class shares, or their mean.
    prior: np.ndarray
    weights: np.ndarray | None = None
    #: costs[actual, predicted]
    costs: np.ndarray | None = None
    #: Rows with one value here count as one witness. Blanks stand alone.
    groups: np.ndarray | None = None
    #: FOLD_OVERLAP for rows pooled from cross-validation.
    overlap: float = 1.0

    @property
    def has_classes(self) -> bool:
        return self.actual.dtype.kind in "iu"

    @property
    def can_be_scored(self) -> bool:
        """R² needs a target that varies."""
        return len(self.actual) > 0 and (self.has_classes or self.actual.min() < self.actual.max())

    @cached_property
    def labels(self) -> np.ndarray:
        return choose_labels(self.estimates, self.costs)

    @cached_property
    def shares(self) -> np.ndarray:
        """The weights, adding up to 1."""
        weights = np.ones(len(self.actual)) if self.weights is None else self.weights
        return weights / weights.sum()

    @cached_property
    def witnesses(self) -> float:
        """How many independent rows of equal weight these are worth (Kish)."""
        return 1 / float(np.square(self.by_witness(1.0)).sum())

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def by_witness(self, values: np.ndarray | float) -> np.ndarray:
        """What each row, or each group, adds to the mean of `values`."""
        parts = self.shares * values
        return parts if self.groups is None else np.bincount(self._group_numbers, parts)

    @cached_property
    def _group_numbers(self) -> np.ndarray:
        assert self.groups is not None
        alone = len(self.groups) + np.arange(len(self.groups))
        return np.where(is_blank(self.groups), alone, np.unique(self.groups, return_inverse=True)[1])


def validation_of(held: HeldOut, scheme: str, training_score: float) -> Validation:
    """Every measure of rows that `can_be_scored`."""
    score, interval = score_and_interval(held)
    return Validation(
        metric="accuracy" if held.has_classes else "r2",
        score=score,
        interval=interval,
        training_score=training_score,
        scheme=scheme,
        rows=len(held.actual),
        groups=None if held.groups is None else int(np.count_nonzero(held.by_witness(1.0))),
        **(_class_measures(held) if held.has_classes else _number_measures(held)),
    )


def plain_score(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None) -> float:
    """The accuracy of class positions, or the R² of numbers."""
    if actual.dtype.kind in "iu":
        return float(np.average(actual == predicted, weights=weights))
    errors, deviations, _ = _scaled_errors(actual, predicted, weights)
    spread = np.average(deviations**2, weights=weights)
    return 1 - float(np.average(errors**2, weights=weights) / spread) if spread else 0.0


def score_and_interval(held: HeldOut) -> tuple[float, tuple[float, float]]:
    """Accuracy with Wilson's interval, or R² with one on the logarithm of 1 - R². Both are 95%."""
    if held.has_classes:
        right = held.actual == held.labels
        score, n, z = held.mean(right), held.witnesses, Z
        if held.groups is not None and (variance := _variance(held, right - score)) > 1e-20:
            by_rows = 1 / float(np.square(held.shares).sum())
            n, z = min(score * (1 - score) / variance, by_rows), _student(n - 1)
        spread = z * z * held.overlap / n
        centre = (score + spread / 2) / (1 + spread)
        reach = math.sqrt(spread * score * (1 - score) + spread**2 / 4) / (1 + spread)
        return score, (max(0.0, min(score, centre - reach)), min(1.0, max(score, centre + reach)))
    errors, deviations, _ = _scaled_errors(held.actual, held.estimates[:, 0], held.weights)
    missed, spread = held.mean(errors**2), held.mean(deviations**2)
    if not (missed and spread):
        return (1.0, (1.0, 1.0)) if spread else (0.0, (0.0, 0.0))
    variance = held.overlap * _variance(held, errors**2 / missed - deviations**2 / spread)
    left, factor = missed / spread, math.exp(min(_student(held.witnesses - 1) * math.sqrt(variance), 10))
    return 1 - left, (1 - left * factor, 1 - left / factor)


def _variance(held: HeldOut, centred: np.ndarray) -> float:
    """Of the mean of `centred`."""
    n = max(held.witnesses, 2)
    return float(np.square(held.by_witness(centred)).sum()) * n / (n - 1)


def _student(freedom: float) -> float:
    """The 97.5% point of Student's t, by the Cornish-Fisher series; within 1% from 3 degrees of freedom."""
    freedom = max(freedom, 1)
    return Z + 2.37227 / freedom + 2.82250 / freedom**2 + 2.55585 / freedom**3 + 1.58953 / freedom**4


def _beyond_chance(held: HeldOut, gains: np.ndarray) -> bool:
    """Gains with random signs would seldom add up to as much (McNemar), and the groups agree (Student)."""
    gain, reach = held.mean(gains), Z * math.sqrt(np.square(held.shares * gains).sum())
    if held.groups is not None:
        reach = max(reach, _student(held.witnesses - 1) * math.sqrt(_variance(held, gains - gain)))
    return gain > max(reach * math.sqrt(held.overlap), 1e-12)


def _verdict(held: HeldOut, losses: np.ndarray, baseline_losses: np.ndarray) -> Verdict:
    if _beyond_chance(held, baseline_losses - losses):
        return "beats_baseline"
    promising = held.mean(losses) < (1 - LARGE_GAIN) * held.mean(baseline_losses)
    return "too_small" if promising or held.witnesses < FEWEST_TO_TELL - 1e-6 else "no_better"


def _class_measures(held: HeldOut) -> dict[str, Any]:
    actual, labels, n_classes, known = held.actual, held.labels, len(held.prior), held.actual >= 0
    weights = np.ones(len(actual)) if held.weights is None else held.weights
    cells = actual[known] * n_classes + labels[known]
    confusion = np.bincount(cells, weights[known], n_classes**2).reshape(n_classes, n_classes).astype(float)
    said, were = np.bincount(labels, weights, n_classes), confusion.sum(axis=1)

    costs = 1 - np.eye(n_classes) if held.costs is None else held.costs
    commonest, cheapest = (choose_labels(held.prior[None], each)[0] for each in (None, held.costs))
    paid, baseline_paid = (np.where(known, costs[actual, each], costs.max()) for each in (labels, cheapest))
    own = np.where(known, held.estimates[np.arange(len(actual)), actual], 0)
    brier = np.einsum("nc,nc->n", held.estimates, held.estimates) - 2 * own + 1
    baseline_brier = held.prior @ held.prior - 2 * np.where(known, held.prior[actual], 0) + 1
    return {
        "baseline": held.mean(actual == commonest),
        "verdict": _verdict(held, paid, baseline_paid),
        "confusion": tuple(map(tuple, confusion.tolist())),
        "per_class": tuple(
            ClassScore(_share(right, called), _share(right, total))
            for right, called, total in zip(confusion.diagonal(), said, were, strict=True)
        ),
        "brier": max(held.mean(brier), 0.0),
        "baseline_brier": max(held.mean(baseline_brier), 0.0),
        "better_probabilities": _beyond_chance(held, baseline_brier - brier),
        "auc": _auc(held, np.flatnonzero(were)),
        "expected_cost": None if held.costs is None else held.mean(paid),
        "baseline_cost": None if held.costs is None else held.mean(baseline_paid),
    }


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _auc(held: HeldOut, present: np.ndarray) -> float | None:
    """The chance that a row of a class gets a higher probability of it than another row; ties count half."""
    if len(present) < 2:
        return None
    areas = []
    for label in present[1:] if len(held.prior) == 2 else present:
        ranks, inside = np.unique(held.estimates[:, label], return_inverse=True)[1], held.actual == label
        own, others = np.bincount(ranks, held.shares * inside), np.bincount(ranks, held.shares * ~inside)
        areas.append(own / own.sum() @ (np.cumsum(others) - others / 2) / others.sum())
    return min(float(np.mean(areas)), 1.0)


def _number_measures(held: HeldOut) -> dict[str, Any]:
    errors, deviations, scale = _scaled_errors(held.actual, held.estimates[:, 0], held.weights)
    baseline_errors, spread = (held.actual - held.prior[0]) / scale, held.mean(deviations**2)
    # The outermost bins take in the last half percent, so that one outlier does not flatten the picture.
    reach = float(np.quantile(np.abs(errors), 0.995)) or float(np.abs(errors).max()) or 1.0
    counts, edges = np.histogram(errors.clip(-reach, reach), RESIDUAL_BINS, (-reach, reach), weights=held.weights)
    return {
        "baseline": round(1 - held.mean(baseline_errors**2) / spread, 12) + 0.0 if spread else 0.0,
        "verdict": _verdict(held, errors**2, baseline_errors**2),
        "rmse": scale * math.sqrt(held.mean(errors**2)),
        "mae": scale * held.mean(np.abs(errors)),
        "residuals": Histogram(tuple((edges * scale).tolist()), tuple(counts.astype(float).tolist())),
    }


def _scaled_errors(
    actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Errors and deviations from the mean, in a unit in which their squares neither overflow nor vanish."""
    scale = float(actual.max() - actual.min()) or 1.0
    above = (actual - actual[0]) / scale
    return ((actual - predicted) / scale).clip(-1e50, 1e50), above - np.average(above, weights=weights), scale
