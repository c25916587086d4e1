import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

import gainwood as gw
from gainwood.assess.drift_evidence import shares_differ
from tests.naive import fit, random_table


def sample(seed, n_rows=2000, numbers=False):
    random = np.random.default_rng(seed)
    age, spend, plan = (random.normal(size=n_rows), random.normal(size=n_rows), random.choice(list("abc"), n_rows))
    signal = 3.0 * (age > 0.3) + 2 * (plan == "a") + 2 * (spend > 0.5) + random.normal(size=n_rows) / 2
    y = signal if numbers else np.where(signal > 2.7, "yes", "no")
    return pl.DataFrame({"age": age, "spend": spend, "plan": plan, "y": y})


@pytest.fixture(scope="module")
def model():
    return gw.fit(sample(0), "y", audit=False)


def kinds(report):
    return {(change.kind, change.column) for change in report.changes}


def test_the_evidence_is_the_g_statistic():
    expected = chi2_contingency([[30, 70], [25, 15]], correction=False, lambda_="log-likelihood").statistic
    assert shares_differ(*np.array([30.0, 100, 25, 40])) == pytest.approx(expected)


def test_like_rows_pass_with_the_figures_that_predict_gives(model):
    new = sample(1).with_columns(pl.when(pl.int_range(2000) >= 20).then("spend"))
    report, leaves, y = model.check(new), model.apply(new), new["y"].to_numpy()
    assert report.ok and report.score.held_out == model.validation.score
    assert report.score.score == pytest.approx(np.mean(model.predict(new) == y))
    assert {each.column: each.blank_after for each in report.columns} == {"age": 0, "spend": 0.01, "plan": 0}
    for leaf in report.leaves:
        assert leaf.share_before == model.tree.node(leaf.node).rows / 2000
        assert leaf.share_after == np.mean(leaves == leaf.node)
        assert leaf.outcome_after == pytest.approx(np.mean(y[leaves == leaf.node] == leaf.of))


def test_false_alarms_are_rare_on_the_suite(shared):
    """benchmarks/drift.py has the figure over many halves, for each method."""
    index, alarms = json.loads((shared / "suite/index.json").read_text()), []
    for seed, (name, about) in enumerate(index.items()):
        rows = pl.read_parquet(shared / f"suite/{name}.parquet").head(2000)
        rows = rows[np.random.default_rng(seed).permutation(rows.height)]
        for method in ("cart", "id3"):
            half = fit(rows[::2], about["target"], task=about["task"], method=method, validate=True)
            alarms.append(not half.check(rows[1::2]).ok)
    assert np.mean(alarms) <= 0.05


def test_a_shifted_root_column_is_caught_without_the_target(model):
    report = model.check(sample(1).drop("y").with_columns(pl.col("age") + 0.4))
    assert kinds(report) == {("split", "age")} and report.score is None


def test_a_change_must_be_both_significant_and_large(model):
    large = fit(sample(0, 100_000), "y", max_depth=2)
    assert large.check(sample(1, 100_000).with_columns(pl.col("age") + 0.05)).ok
    assert model.check(sample(1, 15).with_columns(pl.col("age") + 0.4)).ok
    assert model.check(sample(1, 1)).ok


def test_a_blanked_column_may_not_be_available(model):
    report = model.check(sample(1).drop("y").with_columns(spend=None))
    assert kinds(report) == {("unavailable", "spend")}
    assert "may not be available at prediction time" in report.changes[0].message
    some = sample(1).drop("y").with_columns(pl.when(pl.int_range(2000) >= 300).then("spend"))
    assert kinds(model.check(some)) == {("blanks", "spend")}


@pytest.mark.parametrize("numbers", [False, True])
@pytest.mark.parametrize("validate", [False, True])
def test_a_flipped_leaf_is_named(numbers, validate):
    model, new = fit(sample(0, numbers=numbers), "y", validate=validate), sample(1, numbers=numbers)
    leaves = model.apply(new)
    largest = np.bincount(leaves).argmax()
    flipped = pl.col("y") + 2 if numbers else pl.col("y").replace({"yes": "no", "no": "yes"})
    report = model.check(new.with_columns(pl.when(pl.Series(leaves == largest)).then(flipped).otherwise("y")))
    assert [leaf.node for leaf in report.leaves if leaf.outcome_moved] == [largest]
    assert (("score", None) in kinds(report)) == validate


def test_a_change_across_many_small_leaves_is_told_of_the_node_above_them():
    model = fit(sample(0, numbers=True), "y", method="id3")
    new = sample(1, numbers=True)
    report = model.check(new.with_columns(pl.col("y") + (pl.col("age") > 0.3) * 1.5))
    assert model.tree.n_leaves > 1000 and model.check(new).ok
    assert {change.kind for change in report.changes} == {"outcome"} and "leaves under node" in str(report)


def test_new_levels_and_classes_are_reported_and_rare_ones_not_named(model):
    names = ["gold"] * 300 + [f"person {at}" for at in range(50)]
    report = model.check(sample(1).drop("y").with_columns(plan=pl.Series(names + list("abc") * 550)))
    assert ("unseen", "plan") in kinds(report) and "such as gold." in str(report) and "person" not in str(report)
    assert ("classes", "y") in kinds(model.check(sample(1).with_columns(pl.col("y").replace("yes", "1"))))


def test_levels_that_were_rare_in_training_are_expected_to_be_new():
    def customers(seed):
        return sample(seed, 400).with_columns(name=pl.format(f"{seed} {{}}", pl.int_range(400)))

    model = fit(customers(0), "y", method="id3")
    assert model.tree.root.column == "name"
    assert model.check(customers(1).drop("y")).ok


def test_weights_raise_no_alarm_whether_or_not_new_rows_have_them():
    def weighted(seed):
        return sample(seed).with_columns(w=pl.when((pl.col("y") == "yes") & (pl.col("age") < 1)).then(30).otherwise(1))

    model = fit(weighted(0), "y", weight="w", max_depth=1, validate=True)
    new = weighted(1)
    assert model.check(new).ok and model.check(new.drop("w")).ok
    expected = np.average(model.predict(new) == new["y"].to_numpy(), weights=new["w"])
    assert model.check(new).score.score == pytest.approx(expected)
    assert "not judged" in str(model.check(new.drop("w")))


def test_a_large_weighted_table_is_tallied_from_a_sample():
    model = fit(sample(0, 30_000).sort("age"), "y", weight=np.linspace(1, 9, 30_000), max_depth=3).prune(1)
    assert model.check(sample(1, 30_000)).ok
    assert not model.check(sample(1).with_columns(pl.col("age") + 0.4)).ok


def test_rows_of_one_group_are_one_witness():
    def sites(seed):
        return sample(seed, 40).with_row_index("site")[np.arange(2000) // 50]

    grouped, ungrouped = fit(sites(0), "y", group="site"), fit(sites(0), "y", ignore="site")
    assert all(grouped.check(sites(seed)).ok for seed in range(1, 6))
    assert not all(ungrouped.check(sites(seed)).ok for seed in range(1, 6))


def test_blank_targets_arrays_and_bad_tables(model):
    report = model.check(sample(1).with_columns(pl.when(pl.int_range(2000) < 500).then("y")))
    assert report.ok and (report.rows, report.score.rows) == (2000, 500)
    table, y = sample(0)["age", "spend"].to_numpy(), sample(0)["y"].to_numpy()
    assert fit(table, y).check(table, y).score.score > 0.8
    for wrong, message in [(sample(1).drop("age"), "lacks 'age'"), (sample(1).head(0), "no rows")]:
        with pytest.raises(gw.InputError, match=message):
            model.check(wrong)


@pytest.mark.parametrize("seed", range(4))
def test_the_profile_counts_blanks_and_lone_levels_of_used_columns_only(seed):
    table, y, weights = random_table(seed, 2, 14)
    model = fit(table, y, method="id3", weight=weights)
    assert model.record.profile.columns.keys() == {model.tree.columns[at].name for at in model.tree.used}
    for name, own in model.record.profile.columns.items():
        lone = sum(each is not None and table[name].count(each) == 1 for each in table[name])
        assert (own.blanks, own.lone) == (table[name].count(None), lone if name in ("kind", "flag") else 0)


@pytest.mark.parametrize(
    "damage",
    [
        {"profile": {"columns": {}}},
        {"profile": {"clustering": 0}},
        {"profile": {"tallies": [1, 2]}},
        {"recipe": {"max_leaves": 0}},
        {"recipe": {"method": "c45"}},
        {"tuning": {"strength": -1}},
    ],
)
def test_a_damaged_file_is_refused(model, tmp_path, damage):
    model.save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content | {part: content[part] | each for part, each in damage.items()}))
    with pytest.raises(gw.InputError, match="damaged"):
        gw.load(path)


def test_the_command_needs_only_the_saved_model(model, cli, tmp_path):
    saved, data, page = (tmp_path / name for name in ("model.json", "new.csv", "page.html"))
    model.save(saved)
    sample(1).rename({"y": "outcome"}).write_csv(data)
    assert json.loads(cli("check", saved, data, "--json").out)["score"] is None
    passed = cli("check", saved, data, "--target", "outcome")
    assert passed.code == 0 and "on the new rows" in passed.out
    sample(1).with_columns(pl.col("plan").replace("a", "<script>\x1b[2J")).write_csv(data)
    failed = cli("check", saved, data, "--report", page)
    assert failed.code == 1 and "<script>" in failed.out and "\x1b" not in failed.out
    assert "&lt;script&gt;" in page.read_text() and "<script>" not in page.read_text()
    assert cli("check", saved, data, "--report", data).code == 2
