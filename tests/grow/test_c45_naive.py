"""`c45` against a slow C4.5 written from the specification."""

import json

import numpy as np
import polars as pl
import pytest

from tests.naive import fit
from tests.naive_c45 import C45, seeded_table


def typed(table, levels):
    return pl.DataFrame(table, {name: pl.Enum(levels[name]) if name in levels else pl.Float64 for name in table})


def assert_same(node, expected):
    assert node.column == expected.column
    assert node.counts == pytest.approx(expected.counts, abs=1e-9)
    if expected.threshold is not None:
        assert node.split.conditions[0].threshold == expected.threshold
    for pair in zip(node.children, expected.children, strict=True):
        assert_same(*pair)


def compare(seed, prune):
    table, levels, options = seeded_table(seed)
    expected, frame = C45(table, "y", levels, prune=prune, **options), typed(table, levels)
    model = fit(frame, "y", method="c45", prune=prune, weight=options.pop("weights"), **options)
    assert_same(model.tree.root, expected.root)
    # Shuffling each column apart makes rows that training never saw, which reach the empty leaves.
    rows = frame.select(pl.col(name).shuffle(at) for at, name in enumerate(frame.columns)).vstack(frame)
    np.testing.assert_allclose(model.predict_proba(rows), list(map(expected.probabilities, rows.to_dicts())), 0, 1e-9)
    assert model.predict(rows).tolist() == list(map(expected.label, rows.to_dicts()))
    return expected


@pytest.mark.parametrize("seed", range(40))
def test_grown_and_collapsed_trees_agree(seed):
    compare(seed, prune=False)


def test_pruned_trees_agree_and_many_are_raised():
    assert sum(compare(seed, prune=True).n_raised > 0 for seed in range(100, 180)) >= 15


@pytest.mark.parametrize("name", ["labor", "weather.numeric", "contact-lenses", "vote", "breast-cancer", "iris"])
def test_the_slow_twin_agrees_with_weka(shared, name):
    reference = json.loads((shared / "c45" / f"{name}.json").read_text())
    levels = reference["categorical"] | {reference["target"]: reference["classes"]}
    frame = pl.read_csv(shared / "c45" / f"{name}.csv", infer_schema=False)
    frame = frame.cast({each: pl.Float64 for each in frame.columns if each not in levels})
    for run in ("j48", "j48_unpruned"):
        tree = C45(frame.to_dict(as_series=False), reference["target"], levels, prune=run == "j48")
        assert len(tree.root.leaves()) == reference[run]["leaves"]
        assert list(map(tree.label, frame.to_dicts())) == reference[run]["training_predictions"]
