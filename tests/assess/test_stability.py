import json

import numpy as np
import pytest

import gainwood as gw
from tests.naive import fit, random_table


def twins(n_rows=600):
    """`first` decides alone. Under it, two noisy copies of one cause compete."""
    random = np.random.default_rng(0)
    first, cause, noise, one, other = random.normal(size=(5, n_rows))
    table = {"first": first, "one": cause + one / 3, "other": cause + other / 3, "noise": noise}
    return table | {"y": 6.0 * (first > 0) + (first > 0) * (cause > 0) * 2 + random.normal(size=n_rows) / 4}


def test_a_firm_split_returns_and_a_twin_takes_the_place_of_its_twin():
    table = twins()
    found = fit(table, "y", method="cart", max_leaves=3).stability(table, refits=40)
    root, second = found.splits
    assert (root.column, root.returns, root.rival) == ("first", 1, None)
    assert -0.05 < root.thresholds[0] <= root.thresholds[1] < 0.05
    assert {second.column, second.rival} == {"one", "other"}
    assert second.returns + second.rival_share + second.absent == pytest.approx(1)
    assert 0 < found.changed < 0.2 and found.leaves_range == (3, 3)
    assert f"{second.rival} {second.rival_share:.0%}" in str(found)


@pytest.mark.parametrize("method", ["id3", "c45", "cart"])
def test_figures_match_a_plain_loop_over_weighted_fits(method):
    table, y, _ = random_table(0, 2, 150)
    options = {"method": method, "prune": method == "c45", "max_depth": 3}
    model = fit(table, y, **options)
    draws = [np.random.default_rng([5, number]).integers(150, size=150) for number in range(12)]
    refits = [fit(table, y, weight=np.bincount(drawn, minlength=150), **options) for drawn in draws]
    found = model.stability(table, y, refits=12, seed=5)
    roots = [each.tree.root.column for each in refits]
    assert found.splits[0].returns == roots.count(model.tree.root.column) / 12
    changed = np.mean([each.predict(table) != model.predict(table) for each in refits])
    # C4.5 takes its thresholds from the whole table, of which a fit leaves out the rows without weight.
    assert found.changed == pytest.approx(changed, abs=0.02 if method == "c45" else 1e-12)


def test_refits_keep_the_fitted_pruning_strength():
    table, y, _ = random_table(0, 2, 400)
    pruned, full = (fit(table, y, method="cart", prune=prune) for prune in (True, False))
    assert pruned.stability(table, y, refits=5).leaves_range[1] < full.stability(table, y, refits=5).leaves_range[0]


def test_groups_are_drawn_whole():
    """Within each of a few sites the rows repeat, so they are no firmer evidence than the sites are."""
    table = {name: values[:20].repeat(30) for name, values in twins().items()} | {"site": np.arange(600) // 30}
    by_rows = fit(table, "y", method="cart", ignore="site", prune=False).stability(table, refits=20)
    by_sites = fit(table, "y", method="cart", group="site", prune=False).stability(table, refits=20)
    assert by_rows.changed == 0 < by_sites.changed


def test_the_thread_count_changes_nothing():
    table, y, _ = random_table(2, 3, 3000)
    one, two = (fit(table, y, threads=threads).stability(table, y, refits=6) for threads in (1, 2))
    assert one == two


def test_a_single_leaf_and_bad_input():
    table = {"x": [1, 2, 3, 4], "y": list("aaaa")}
    model = fit(table, "y")
    assert model.stability(table, refits=3).splits == () and "1 leaf" in str(model.stability(table, refits=3))
    with pytest.raises(gw.InputError, match="refits must be"):
        model.stability(table, refits=0)
    with pytest.raises(gw.InputError, match="not the data that this tree was trained on"):
        model.stability({"x": [1, 2], "y": list("aa")})


def test_fit_prints_it_as_text_and_as_json(cli, examples):
    command = ("fit", examples / "tax.csv", "-t", "cheat", "--method", "id3", "--stability")
    assert "[0] marital" in cli(*command).out
    found = json.loads(cli(*command, "--json").out)["stability"]
    assert found["refits"] == 100 and found["splits"][0]["column"] == "marital" and "_text" not in found
