import numpy as np
import pytest

import gainwood as gw
from tests.naive import best_scores, fit

SIZES = ["S", "M", "L", "XL"]
SIGNS = {"up": 1, "down": -1, "size": 1, "flag": -1}
CONSTRAINED = {"increasing": ["up", "size"], "decreasing": ["down", "flag"], "ordered": {"size": SIZES}}


def wavy(seed, classes, n_rows=300):
    """The target rises and falls with every column, so that the constraints bind."""
    random = np.random.default_rng(seed)
    up, down, free = random.normal(size=(3, n_rows)).round(1)
    size, flag = random.integers(4, size=n_rows), random.random(n_rows) < 0.5
    kind = random.choice(list("abc"), n_rows)
    y = up + 2 * np.sin(3 * up) - down * (free > -0.5) + down * (kind == "a") + size % 3 - flag * free
    y += random.normal(size=n_rows) / 2
    up[random.random(n_rows) < 0.1] = np.nan
    table = {"up": up, "down": down, "free": free, "size": np.array(SIZES)[size], "flag": flag, "kind": kind}
    return table, (y > 1) if classes else y


def worst_reversal(model, table):
    """Sweeps each column over every stretch between its thresholds, from many rows, blanks among them."""
    tree, worst = model.tree, 0.0
    rows = {name: np.random.default_rng(len(name)).permutation(values)[:60] for name, values in table.items()}
    for name, sign in SIGNS.items():
        cuts = tree.nodes.threshold[tree.nodes.column == list(table).index(name)]
        cuts = np.unique(cuts[np.isfinite(cuts)])
        sweep = np.array({"size": SIZES, "flag": [False, True]}.get(name, [-np.inf, *cuts, 1e300, np.inf]))
        grid = {each: values.repeat(len(sweep)) for each, values in rows.items()} | {name: np.tile(sweep, 60)}
        predicted = model.predict_proba(grid)[:, 1] if tree.classes else model.predict(grid)
        worst = min(worst, (sign * np.diff(predicted.reshape(60, -1))).min())
    return worst


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("method", ["auto", "cart"])
@pytest.mark.parametrize("options", [{}, {"prune": False}, {"max_leaves": 9, "weight": np.arange(300) % 4}])
def test_predictions_move_one_way_over_the_whole_range(seed, classes, method, options):
    table, y = wavy(seed, classes)
    model = fit(table, y, method=method, **options, **CONSTRAINED)
    assert model.tree.n_leaves > 1
    assert worst_reversal(model, table) == 0


@pytest.mark.parametrize("classes", [True, False])
def test_the_sweep_catches_an_unconstrained_tree(classes):
    table, y = wavy(0, classes)
    assert worst_reversal(fit(table, y, ordered={"size": SIZES}, prune=False), table) < 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("options", [{}, {"method": "cart", "prune": False}])
def test_edits_keep_a_tree_monotone(seed, classes, options):
    table, y = wavy(seed, classes)
    model, random = fit(table, y, **options, **CONSTRAINED), np.random.default_rng(seed)
    for column in table:
        node = int(random.integers(min(model.tree.n_nodes, 7)))
        try:
            model = model.split(node, table, column, target=y)
        except gw.InputError:
            continue
        assert worst_reversal(model, table) == 0
    assert len(model.edits) > 1
    assert worst_reversal(model.prune(model.tree.nodes.parent[-1]), table) == 0


def test_a_constraint_that_the_data_obeys_costs_nothing():
    x = np.arange(60.0)
    y = (x // 7) ** 2 + 0.5
    model = fit({"x": x}, y, method="cart", prune=False, increasing="x")
    np.testing.assert_allclose(model.predict({"x": x}), y)
    best = best_scores({"x": x.tolist()}, range(60), y, np.ones(60), "squared_error", False, 1)
    assert model.tree.root.gain == pytest.approx(best["x"])
    assert fit({"x": x}, y, method="cart", prune=False, decreasing="x").tree.n_leaves == 1


def test_a_forced_split_may_not_go_the_wrong_way():
    table = {"x": [1, 2, 3, 4, 5, 6], "y": [5.5, 1.5, 1.5, 2.5, 3.5, 4.5]}
    model = fit(table, "y", method="cart", prune=False, increasing="x")
    with pytest.raises(gw.InputError, match="may only rise with 'x'"):
        model.split(0, table, "x", at=1.5)
    assert model.split(0, table, "x", at=4.5).tree.root.children[1].mean == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "kind"}, "'kind' is a category"),
        ({"decreasing": "upp"}, "Did you mean 'up'"),
        ({"increasing": "up", "decreasing": "up"}, "both increasing and decreasing"),
        ({"increasing": "up", "method": "c45"}, "Use auto or cart"),
    ],
)
def test_impossible_constraints_are_refused(options, message):
    with pytest.raises(gw.InputError, match=message):
        fit(*wavy(0, True), **options)


def test_three_classes_have_no_up_or_down():
    with pytest.raises(gw.InputError, match="not 3 classes"):
        fit(wavy(0, True)[0], "kind", increasing="up")
