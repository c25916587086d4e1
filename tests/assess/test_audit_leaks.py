"""Each mechanism of a leak, on made-up tables; and honest tables, which must pass."""

import datetime as dt

import numpy as np
import pytest

import gainwood as gw

N = 800


def honest_columns(rng, n=N):
    return {
        "age": rng.integers(18, 90, n),
        "income": rng.lognormal(10, 0.6, n).round(2),
        "score": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
        "visits": rng.poisson(1.5, n),
        "plan": rng.choice(["basic", "plus", "pro"], n).tolist(),
        "member": rng.random(n) < 0.3,
    }


def leaks(table, target, **options):
    return {name for each in gw.audit(table, target, **options) if each.kind == "leak" for name in each.columns}


def flipped(rng, mask, share):
    return mask ^ (rng.random(len(mask)) < share)


def some(rng, mask, share):
    return mask & (rng.random(len(mask)) < share)


def text(mask, values, otherwise=None):
    return [value if chosen else otherwise for chosen, value in zip(mask, values, strict=True)]


CLASS_LEAKS = {
    "copy": lambda rng, y: y,
    "copy with slips": lambda rng, y: flipped(rng, y, 0.005),
    "copy with gaps": lambda rng, y: np.where(rng.random(N) < 0.3, np.nan, y),
    "recoding": lambda rng, y: np.where(y, rng.choice(list("abcdef"), N), rng.choice(list("uvwxyz"), N)),
    "recoding in scattered numbers": lambda rng, y: 10 * (2 * rng.integers(0, 6, N) + y),
    "filled for one class": lambda rng, y: np.where(y, rng.normal(size=N), np.nan),
    "filled for part of a class": lambda rng, y: np.where(some(rng, y, 0.4), rng.normal(size=N), np.nan),
    "filled for part of the other": lambda rng, y: np.where(some(rng, ~y, 0.7), rng.normal(size=N), np.nan),
    "blank for part of a class": lambda rng, y: np.where(some(rng, y, 0.4), np.nan, rng.normal(size=N)),
    "free text for one class": lambda rng, y: text(some(rng, y, 0.6), [f"note {i}" for i in range(N)]),
    "a date for one class": lambda rng, y: text(y, [dt.date(2024, 1, 1 + i % 28) for i in range(N)]),
    "zero for one class": lambda rng, y: np.where(y, 0, rng.normal(size=N)),
    "non-zero on both sides": lambda rng, y: np.where(some(rng, y, 0.5), rng.normal(size=N), 0),
    "a flag": lambda rng, y: some(rng, y, 0.45),
    "one level": lambda rng, y: np.where(some(rng, y, 0.5), "closed", rng.choice(["new", "open"], N)),
    "many reasons": lambda rng, y: text(some(rng, y, 0.6), rng.integers(40, size=N).astype(str), "none"),
    "a sentinel": lambda rng, y: np.where(some(rng, y, 0.7), -999, rng.normal(size=N)),
    "filled in with a mean": lambda rng, y: np.where(some(rng, y, 0.7), 0.123, rng.normal(size=N)),
    "a narrow range": lambda rng, y: np.where(some(rng, y, 0.7), rng.normal(0.5, 0.0005, N), rng.normal(size=N)),
    "a range apart": lambda rng, y: np.where(some(rng, y, 0.7), rng.normal(9, 0.05, N), rng.normal(size=N)),
    "a model's score": lambda rng, y: 1 / (1 + np.exp(-rng.normal(8 * y - 4, 1.4))),
    "infinity for one class": lambda rng, y: np.where(y, np.inf, rng.normal(size=N)),
    "huge whole numbers": lambda rng, y: 2**60 + 3 * y + rng.integers(0, 2, N),
}


@pytest.mark.parametrize("mechanism", CLASS_LEAKS)
@pytest.mark.parametrize("share", [0.08, 0.4])
def test_a_column_that_marks_a_class_is_flagged_alone(mechanism, share):
    rng = np.random.default_rng(1)
    table, y = honest_columns(rng), rng.random(N) < share
    assert leaks(table | {"x": CLASS_LEAKS[mechanism](rng, y)}, y) == {"x"}


CLASS_FORMULAS = {
    "threshold": (lambda t: t["a"] > 0.3, "a"),
    "bands": (lambda t: np.digitize(t["a"], [-1, 0, 0.5, 1]), "a"),
    "inside a range": (lambda t: np.abs(t["a"]) < 0.6, "a"),
    "comparison": (lambda t: t["a"] > t["b"], "a b"),
    "comparison with a margin": (lambda t: t["a"] - t["b"] > 1.5, "a b"),
    "comparison of twins": (lambda t: t["end"] > t["start"] + 15, "start end"),
    "sum over a threshold": (lambda t: t["a"] + t["b"] > 0.5, "a b"),
    "sum of four": (lambda t: t["a"] + t["b"] + t["c"] - t["d"] > 0, "a b c d"),
    "ratio": (lambda t: t["p"] / t["q"] > 1.4, "p q"),
    "bands of a difference": (lambda t: np.digitize(t["end"] - t["start"], [5, 20]), "start end"),
}
NUMBER_FORMULAS = {
    "copy": (lambda t: t["a"], "a"),
    "transform": (lambda t: np.exp(3 * t["a"]), "a"),
    "rounded share": (lambda t: (17 * t["p"]).round(1), "p"),
    "square": (lambda t: t["a"] ** 2, "a"),
    "sum": (lambda t: t["a"] + t["b"], "a b"),
    "sum of a large and a small": (lambda t: t["start"] + 5 * t["p"], "start p"),
    "weighted sum": (lambda t: 3 * t["a"] - 0.5 * t["b"] + t["c"] + 2 * t["d"] + t["p"] + 7, "a b c d p"),
    "rounded mean": (lambda t: (20 * (t["a"] + t["b"] + t["c"]) / 3).round(), "a b c"),
    "sum with corrections": (lambda t: t["a"] + t["b"] + t["c"] + 3 * (np.arange(N) % 25 == 0), "a b c"),
    "difference of twins": (lambda t: t["end"] - t["start"], "start end"),
    "product": (lambda t: t["p"] * t["q"], "p q"),
    "ratio of powers": (lambda t: t["p"] / t["q"] ** 2, "p q"),
    "transformed difference": (lambda t: np.maximum(t["a"] - t["b"], 0), "a b"),
}


def parts(rng, n_noise):
    table = {name: rng.normal(size=N) for name in [*(f"n{i}" for i in range(n_noise)), *"abcd"]}
    table |= {"p": rng.lognormal(size=N), "q": rng.lognormal(size=N), "start": rng.uniform(0, 5000, N)}
    return table | {"end": table["start"] + rng.exponential(15, N)}


@pytest.mark.parametrize("n_noise", [3, 300])
@pytest.mark.parametrize("mechanism", CLASS_FORMULAS)
def test_classes_that_follow_from_columns(mechanism, n_noise):
    table, (formula, columns) = parts(np.random.default_rng(2), n_noise), CLASS_FORMULAS[mechanism]
    assert leaks(table, formula(table)) == set(columns.split())


@pytest.mark.parametrize("n_noise", [3, 300])
@pytest.mark.parametrize("mechanism", NUMBER_FORMULAS)
def test_numbers_that_follow_from_columns(mechanism, n_noise):
    table, (formula, columns) = parts(np.random.default_rng(3), n_noise), NUMBER_FORMULAS[mechanism]
    y = formula(table)
    if "start" in columns and "end" not in columns:
        del table["end"]
    assert leaks(table, y, task="regression") == set(columns.split())


@pytest.mark.parametrize("blank_means_none", [True, False])
def test_a_sum_is_found_through_blanks(blank_means_none):
    rng = np.random.default_rng(4)
    table, blank = parts(rng, 3), rng.random(N) < 0.3
    y = table["a"] + np.where(blank & blank_means_none, 0, table["p"]) + table["b"]
    table["p"][blank] = np.nan
    assert leaks(table, y) == {"a", "b", "p"}


def test_a_gap_between_a_date_and_a_time():
    rng = np.random.default_rng(5)
    due = np.datetime64("2024-01-01") + rng.integers(0, 700, N)
    paid = due + rng.integers(-200_000, 200_000, N).astype("m8[s]")
    assert leaks(honest_columns(rng) | {"due": due, "paid": paid}, paid > due) == {"due", "paid"}


def test_two_categories_whose_agreement_is_the_target():
    rng = np.random.default_rng(6)
    booked = rng.choice(list("ABCDE"), N)
    given = np.where(rng.random(N) < 0.7, booked, rng.choice(list("BCDE"), N))
    assert leaks(honest_columns(rng) | {"booked": booked, "given": given}, booked != given) == {"booked", "given"}


FROM_A_NUMBER = {
    "two bands": lambda rng, y: y > np.median(y),
    "named bands": lambda rng, y: np.array(["low", "high", "top"])[np.digitize(y, [1, 3])],
    "filled above a level": lambda rng, y: np.where(y > 2, rng.normal(size=N), np.nan),
    "filled unless zero": lambda rng, y: np.where(some(rng, y > 0, 0.6), rng.normal(size=N), np.nan),
    "a noisy share": lambda rng, y: y * rng.normal(0.2, 0.01, N),
}


@pytest.mark.parametrize("mechanism", FROM_A_NUMBER)
def test_columns_made_from_a_numeric_target(mechanism):
    rng = np.random.default_rng(7)
    y = rng.lognormal(size=N) * (rng.random(N) < 0.7)
    assert leaks(honest_columns(rng) | {"x": FROM_A_NUMBER[mechanism](rng, y)}, y) == {"x"}


def test_a_marker_of_one_class_among_several():
    rng = np.random.default_rng(8)
    y = rng.choice(["paid", "current", "late", "written off"], N, p=[0.5, 0.3, 0.1, 0.1])
    recovered = np.where(some(rng, y == "written off", 0.7), rng.lognormal(size=N), 0)
    assert leaks(honest_columns(rng) | {"recovered": recovered}, y) == {"recovered"}


def test_a_marker_of_every_class_but_the_usual_one():
    rng = np.random.default_rng(15)
    y = rng.choice(["sent", "lost", "refused", "broken"], N, p=[0.7, 0.1, 0.1, 0.1])
    claimed = np.where(some(rng, y != "sent", 0.7), rng.lognormal(size=N), np.nan)
    assert leaks(honest_columns(rng) | {"claimed": claimed}, y) == {"claimed"}


@pytest.mark.parametrize("result", [np.sign, lambda lead: lead > 0])
def test_both_sides_of_a_score(result):
    rng = np.random.default_rng(16)
    home, away = rng.poisson(0.8, N), rng.poisson(1.2, N)
    assert leaks(honest_columns(rng) | {"home": home, "away": away}, result(home - away)) == {"home", "away"}


def test_a_total_of_skewed_and_sparse_parts():
    rng = np.random.default_rng(17)
    fare = rng.lognormal(2, 1.5, N).round(2)
    bill = {"fare": fare, "tip": (fare * rng.choice([0, 0.1, 0.2], N)).round(2), "toll": 6.5 * (rng.random(N) < 0.05)}
    assert leaks(honest_columns(rng) | bill, sum(bill.values()) + 0.5) == set(bill)


def test_a_rare_class_is_not_lost_to_sampling():
    rng, n = np.random.default_rng(9), 60_000
    y = rng.random(n) < 0.001
    assert leaks(honest_columns(rng, n) | {"x": some(rng, y, 0.3)}, y) == {"x"}


def test_the_evidence_is_in_counts_of_all_rows():
    y = np.arange(10_000) % 4 == 0
    boat = np.where((y & (np.arange(10_000) >= 400)) | (np.arange(10_000) == 1), 7.0, np.nan)
    (finding,) = gw.audit({"boat": boat, "saved": np.where(y, "yes", "no")}, "saved")
    assert finding.message.startswith(
        "boat is filled for 2,401 rows, and 2,400 of them have saved = yes, against 100 of the other 7,599."
    )


@pytest.mark.parametrize("n_rows", [15, 40, 200, 3000])
@pytest.mark.parametrize("target", ["even", "rare", "several", "number"])
def test_random_targets_give_no_findings(n_rows, target):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        table = honest_columns(rng, n_rows) | {f"n{i}": rng.integers(0, 2 + 3 * i, n_rows) for i in range(30)}
        y = {"even": 0.5, "rare": 0.05}.get(target)
        y = rng.random(n_rows) < y if y else rng.integers(0, 5, n_rows) + (target == "number") * rng.random(n_rows)
        assert gw.audit(table, y) == []


@pytest.mark.parametrize("share", [0.5, 0.2, 0.03])
@pytest.mark.parametrize("n_rows", [300, 6000])
def test_a_strong_honest_column_is_no_leak(share, n_rows):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        y = rng.random(n_rows) < share
        strong = rng.normal(2.77 * y)  # an AUC of 0.975
        for shape in (strong, np.exp(strong), np.exp(-2 * strong), strong.round(1)):
            assert leaks(honest_columns(rng, n_rows) | {"x": shape}, y) == set()


def test_honest_rules_and_trends_are_no_leak():
    rng = np.random.default_rng(10)
    table = parts(rng, 2)
    assert leaks(table, (table["a"] > 0) & (table["b"] > 0)) == set()
    assert leaks(table, table["a"] + table["b"] + rng.normal(0, 0.3, N) > 0) == set()
    assert leaks(table, 3 * table["a"] + 2 * table["b"] + rng.normal(0, 0.3, N)) == set()


def test_many_strong_honest_columns_are_no_formula():
    rng = np.random.default_rng(14)
    y = rng.random(N) < 0.4
    assert leaks(rng.normal(2.7 * y[:, None], size=(N, 30)), y) == set()


def test_names_play_no_part():
    rng = np.random.default_rng(11)
    y = rng.random(N) < 0.3
    table = {"leak": rng.normal(size=N), "target_copy": rng.normal(size=N), "id": rng.integers(5, size=N), "age": y}
    assert [each.columns for each in gw.audit(table, y)] == [("age",)]


def test_findings_quote_nobody():
    rng = np.random.default_rng(12)
    y = rng.random(N) < 0.3
    people = [f"secret {i}" for i in range(N)]
    table = {"name": people, "agent": text(~y, people, "secret agent"), "account": np.where(y, 123456789, np.arange(N))}
    findings = gw.audit(table, y)
    assert {name for each in findings for name in each.columns} == set(table)
    assert not [each for each in findings if "secret" in each.message or "12345" in each.message]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [1, 2, 3, 35, 100])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_awkward_columns_pass_quietly(n_rows, task):
    rng = np.random.default_rng(13)
    table = {
        "blank": np.full(n_rows, np.nan),
        "no text": [None] * n_rows,
        "constant": np.ones(n_rows),
        "infinite": rng.choice([-np.inf, np.inf, 0], n_rows),
        "vast": rng.choice([-1.7e308, 1.7e308, 1e300], n_rows),
        "tiny": rng.normal(size=n_rows) * 1e-310,
        "wide": rng.choice([-(2**62), 2**62, 2**62 + 1], n_rows),
    }
    assert gw.audit(table, rng.integers(0, 3, n_rows), task=task) == []


@pytest.mark.parametrize("case", ["leak-by-missingness", "regression-leak", "no-leak"])
def test_the_shared_cases(shared, case):
    import json

    (entry,) = [each for each in json.loads((shared / "cases/cases.json").read_text()) if each["id"] == case]
    assert leaks(shared / "cases" / entry["file"], entry["target"]) == set(entry["expect"]["leaks"])
