"""A first look at every column at once, on a sample of rows.

It only decides which columns deserve which check. Every test here is looser than the check that follows it,
and that check reads all the rows.
"""

from typing import NamedTuple

import numpy as np

from gainwood.assess.audit import entities, markers
from gainwood.assess.audit.evidence import Outcome, sorting_order
from gainwood.table.dataset import Dataset
from gainwood.table.encode import as_float
from gainwood.workers import Workers

SAMPLE_ROWS = 4096
CELLS_AT_ONCE = 2**16


class Suspects(NamedTuple):
    """A mask over the columns for each check."""

    marker: np.ndarray
    predictor: np.ndarray
    bands: np.ndarray
    identifier: np.ndarray
    group: np.ndarray


def gathered(data: Dataset, positions: "range | list[int]", rows: np.ndarray) -> np.ndarray:
    """float64 of the shape (columns, rows)."""
    matrix = np.empty((len(positions), len(rows)))
    for out, at in zip(matrix, positions, strict=True):
        cells = data.values[at][rows]
        out[:] = as_float(cells) if cells.dtype == np.int64 else cells
    return matrix


def screen(data: Dataset, outcome: Outcome, surprise: float, workers: Workers, seed: int) -> Suspects:
    rows = outcome.sample(SAMPLE_ROWS, np.random.default_rng(seed))
    sample, everything = outcome.take(rows), range(len(data.columns))
    windows = _windows(outcome, sample, surprise)
    by_target = None if outcome.labels else np.argsort(sample.values, kind="stable")

    def look(positions: range) -> Suspects:
        cells = gathered(data, positions, rows)
        order = sorting_order(cells)
        values, targets = np.take_along_axis(cells, order, axis=1), sample.values[order]
        tied, apart = values[:, 1:] == values[:, :-1], sample.apart(targets[:, 1:], targets[:, :-1])
        n_tied, n_filled = tied.sum(axis=1), len(rows) - np.isnan(values).sum(axis=1)
        n_values, all_apart = n_filled - n_tied, apart.sum(axis=1)
        whole = ~(np.floor(values) < values).any(axis=1)
        wide = np.array([data.values[at].dtype == np.int64 for at in positions])
        few_pairs = (n_tied < 200) & (len(rows) < data.n_rows)
        likeness = 1 - (apart * tied).sum(axis=1) / (np.maximum(n_tied, 1) * sample.chance)
        repeats = (n_values >= entities.FEWEST_GROUPS) & (likeness > 0.15) & (likeness * n_tied**0.5 > 3)
        lumpy = (n_tied > 0) | (n_filled < len(rows))
        return Suspects(
            marker=_has_pure_window(values, targets, n_filled, lumpy, windows),
            predictor=all_apart <= 0.3 * sample.chance * len(rows) + 2 * len(outcome.labels),
            bands=np.zeros(len(cells), bool) if by_target is None else _follows(cells, by_target),
            identifier=wide | (whole & (n_values >= 0.8 * len(rows))),
            group=wide | (whole & (repeats | few_pairs)),
        )

    step = max(1, CELLS_AT_ONCE // len(rows))
    blocks = [everything[start : start + step] for start in everything[::step]]
    looks = workers.map(np.errstate(all="ignore")(look), blocks, len(rows) * len(everything) / 4)
    return Suspects(*map(np.concatenate, zip(*looks, strict=True)))


class _Window(NamedTuple):
    """Wherever a value marks a class, some stretch of the sorted sample is this long and this pure."""

    label: int
    length: int
    #: Rows of other classes allowed, per row of the stretch.
    strays: float
    #: The length for a range of values, and whether that range must be narrow.
    range_length: int
    narrow: bool


def _windows(outcome: Outcome, sample: Outcome, surprise: float) -> list[_Window]:
    windows = []
    for label in markers.markable(outcome):
        total, taken = outcome.counts[label], sample.counts[label]
        significant = surprise / -np.log(total / len(outcome.values))
        fewest = max(markers.LEAST_COVER * total, min(significant, markers.LEAST_COVER * 3 * total))
        # Half of a marker, because "not zero" may lie on both sides of zero.
        length = max(3, int(0.45 * fewest * taken / total))
        strays = min(0.15, 2 * (len(sample.values) - taken) / (taken * markers.LEAST_RATIO))
        range_length = max(3, int(0.8 * min(markers.RANGE_COVERS) * taken))
        windows.append(_Window(label, length, strays, range_length, not markers.is_rare(outcome, label)))
    return windows


def _has_pure_window(
    values: np.ndarray, targets: np.ndarray, n_filled: np.ndarray, lumpy: np.ndarray, windows: list[_Window]
) -> np.ndarray:
    found, each = np.zeros(len(values), bool), np.arange(len(values))
    spread = values[each, n_filled * 19 // 20] - values[each, n_filled // 20]
    others = np.zeros((len(values), values.shape[1] + 1), np.int16)
    for label, length, strays, range_length, narrow in windows:
        if range_length > values.shape[1]:
            continue
        np.cumsum(targets != label, axis=1, dtype=np.int16, out=others[:, 1:])
        found |= lumpy & ((others[:, length:] - others[:, :-length]).min(axis=1) <= strays * length)
        pure = others[:, range_length:] - others[:, :-range_length] <= int(strays * range_length)
        if narrow and pure.any():
            widths = values[:, range_length - 1 :] - values[:, : 1 - range_length]
            pure &= widths <= markers.NARROW * spread[:, None]
        found |= pure.any(axis=1)
    return found


def _follows(cells: np.ndarray, by_target: np.ndarray) -> np.ndarray:
    """Whether the value, or its being blank, changes far less in the target's order than in a random one."""
    blank, found = np.isnan(cells), np.zeros(len(cells), bool)
    for shuffled in (np.where(blank, np.inf, cells), blank):
        ordered = shuffled[:, by_target]
        changes, chance = ((each[:, 1:] != each[:, :-1]).sum(axis=1) for each in (ordered, shuffled))
        found |= (chance >= 10) & (changes <= 0.3 * chance)
    return found
