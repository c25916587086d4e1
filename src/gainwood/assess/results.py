"""What assessment finds, as plain data that is saved with the model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ScoreAtSize:
    leaves: int
    training: float
    held_out: float


@dataclass(frozen=True)
class Histogram:
    edges: tuple[float, ...]
    counts: tuple[float, ...]


@dataclass(frozen=True)
class Validation:
    """How the whole procedure did on rows that it never saw."""

    metric: Literal["accuracy", "r2"]
    score: float
    #: 95%
    interval: tuple[float, float]
    #: The score of always predicting the commonest class, or the mean.
    baseline: float
    training_score: float
    #: In words: "5-fold cross-validation".
    scheme: str
    rows: int
    verdict: Literal["beats_baseline", "no_better", "too_small"]
    #: confusion[actual][predicted], by weight.
    confusion: tuple[tuple[float, ...], ...] = ()
    #: Actual less predicted.
    residuals: Histogram | None = None
    by_size: tuple[ScoreAtSize, ...] = ()


@dataclass(frozen=True)
class Finding:
    kind: Literal["leak", "identifier", "group", "order", "duplicates"]
    columns: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Profile:
    """What `check` needs to know of the training rows, beyond the tree's own counts."""
