"""What the self-tuning default promises."""

import numpy as np
import pytest

import gainwood as gw
from tests.naive import fit


def test_random_labels_give_a_single_leaf():
    single = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        table = {f"x{at}": random.normal(size=400) for at in range(20)}
        table["kind"] = random.integers(60, size=400).astype(str)
        single += fit(table, random.integers(2, size=400)).tree.n_leaves == 1
    assert single >= 36


@pytest.mark.parametrize("regression", [False, True])
def test_a_weak_true_column_beats_noise_with_many_values(regression):
    roots = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        flag = random.random(600) < 0.5
        y = random.normal(size=600) + 0.6 * flag
        table = {"pairs": (np.arange(600) // 2).astype(str), "noise": random.random(600), "flag": flag}
        roots.append(fit(table, y if regression else y > 0, max_depth=1, prune=False).tree.root.column)
    assert roots.count("flag") >= 16


@pytest.mark.parametrize("method", ["auto", "cart"])
def test_a_column_that_names_rows_neither_enters_the_tree_nor_spoils_it(examples, method, tmp_path):
    model = fit(examples / "customers.csv", "churned", method=method, ignore="cancel_reason")
    model.save(tmp_path / "model.json")
    assert 6 <= model.tree.n_leaves <= 9
    assert any("customer_id" in note for note in model.notes)
    assert "C101" not in (tmp_path / "model.json").read_text()


def test_looking_ahead_finds_an_interaction_behind_a_decoy():
    random = np.random.default_rng(0)
    one, two = random.random((2, 1000)) < 0.5
    y = (one ^ two) ^ (random.random(1000) < 0.05)
    table = {"decoy": y ^ (random.random(1000) < 0.3), "one": one, "two": two}
    assert fit(table, y, method="cart").tree.root.column == "decoy"
    assert fit(table, y).tree.n_leaves == 4


def rare_class(seed):
    random = np.random.default_rng(seed)
    x = random.random((6000, 6))
    return x, np.where(random.random(6000) < np.where(x[:, 2] > 0.9, 0.2, 0.02), "yes", "no")


@pytest.mark.parametrize("seed", range(3))
def test_a_high_risk_group_is_found_though_no_label_changes(seed):
    x, y = rare_class(seed)
    model = fit(x, y)
    assert model.tree.root.column == "column_3"
    assert np.mean(model.predict(x) == "no") > 0.99
    assert model.predict_proba(x[x[:, 2] > 0.92])[:, 1].mean() == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("costs", [{("yes", "no"): 10}, {("no", "yes"): 0.1}, "balanced"])
def test_costs_move_the_label_and_leave_the_counts(costs):
    x, y = rare_class(0)
    model = fit(x, y, costs=costs)
    assert np.mean((model.predict(x) == "yes") == (x[:, 2] > 0.9)) > 0.97
    assert model.tree.root.counts == (np.sum(y == "no"), np.sum(y == "yes"))
    assert model.predict_proba(x)[:, 1].mean() == pytest.approx(np.mean(y == "yes"), abs=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_no_sibling_leaves_say_the_same(seed):
    from scipy.stats import chi2_contingency

    random = np.random.default_rng(seed)
    x = random.normal(size=(3000, 5))
    tree = fit(x, x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=3000) > 0).tree
    assert tree.n_leaves > 4
    for left, right in (node.children for node in tree.walk() if not node.is_leaf):
        if left.is_leaf and right.is_leaf and left.prediction == right.prediction:
            assert chi2_contingency([left.counts, right.counts]).pvalue < 0.01


def test_tiny_tables_and_lone_classes_get_a_tree(examples):
    weather = fit(examples / "weather.csv", "play")
    assert weather.tree.root.column == "outlook"
    assert "cannot be tuned" in weather.notes[-1]
    assert fit({"x": [1]}, ["a"]).predict({"x": [5]}).tolist() == ["a"]
    assert fit({"x": [1, 2]}, ["a", "b"]).predict({"x": [0, 5]}).tolist() == ["a", "b"]
    lone = fit({"x": np.arange(61)}, ["a"] * 30 + ["c"] + ["b"] * 30)
    assert lone.predict({"x": [0, 60]}).tolist() == ["a", "b"]
    assert lone.predict_proba({"x": [0, 60]}).sum(axis=1) == pytest.approx(1)


def test_a_target_that_names_rows_is_refused():
    with pytest.raises(gw.InputError, match="looks like an identifier"):
        fit({"x": np.arange(100), "id": [f"r{each}" for each in range(100)]}, "id")


def test_a_column_that_nearly_names_rows_is_not_learned_by_heart():
    random = np.random.default_rng(0)
    party = np.concatenate([np.arange(700), 700 + np.arange(300) // 2])
    fare = random.random(850)[party]
    y = random.random(850)[party] < 0.3 + 0.4 * (fare > 0.5)
    tree = fit({"ticket": party.astype(str), "fare": fare}, y).tree
    assert [tree.columns[at].name for at in tree.used] == ["fare"]


def test_shrinkage_leaves_a_large_group_that_agrees_alone():
    random = np.random.default_rng(0)
    closed, x = np.arange(600) < 30, random.random(600)
    model = fit({"closed": closed, "x": x}, np.where(closed, 0, 1000 + 300 * (x + random.normal(size=600))))
    assert model.record.tuning.shrinkage > 0
    assert model.predict({"closed": True, "x": 0.5}) == 0
