"""Accuracy, Brier score, R² and leaves on ../shared/suite, beside the peers' scores that it records.

Run with `python -m benchmarks.accuracy`. Row i is in fold i % 5, as the suite's README says.
"""

import argparse
import json
import time
from typing import Any

import numpy as np
import polars as pl

import gainwood as gw
from benchmarks import timing

SUITE = timing.SHARED / "suite"
MEASURES = {"classification": ("accuracy", "brier", "leaves"), "regression": ("r2", "leaves")}


def folds(name: str) -> list[tuple[pl.DataFrame, pl.DataFrame]]:
    table = pl.read_parquet(SUITE / f"{name}.parquet")
    fold = pl.int_range(pl.len()) % 5
    return [(table.filter(fold != each), table.filter(fold == each)) for each in range(5)]


def scores(name: str, about: dict[str, Any], **options: Any) -> dict[str, float]:
    target, task = about["target"], about["task"]
    leaves, hits, squares, actual, seconds = [], 0, 0.0, [], 0.0
    for training, held in folds(name):
        started = time.perf_counter()
        model = gw.fit(training, target, task=task, validate=False, audit=False, **options)
        seconds += time.perf_counter() - started
        leaves.append(model.tree.n_leaves)
        actual.extend(y := held[target].to_numpy())
        if task == "regression":
            squares += ((model.predict(held) - y) ** 2).sum()
            continue
        truth = y[:, None] == model.classes
        hits += (model.predict(held) == y).sum()
        squares += ((model.predict_proba(held) - truth) ** 2).sum() + (~truth.any(axis=1)).sum()
    found = {"leaves": float(np.mean(leaves)), "seconds": seconds}
    if task == "regression":
        return found | {"r2": 1 - squares / len(actual) / np.var(actual)}
    return found | {"accuracy": hits / len(actual), "brier": squares / len(actual)}


def grid_search_seconds(name: str, about: dict[str, Any]) -> float:
    """The suite's `sklearn_tuned` on the first fold's training rows, on every core. One-hot coding is off the clock."""
    from sklearn.model_selection import GridSearchCV
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    table = folds(name)[0][0]
    y = table.drop_in_place(about["target"]).to_numpy()
    x = table.to_dummies([each.name for each in table if not each.dtype.is_numeric()]).cast(pl.Float32).to_numpy()
    grid: dict[str, Any] = {"min_samples_leaf": [1, 5, 20]}
    if about["task"] == "regression":
        tree, grid["ccp_alpha"] = DecisionTreeRegressor(), np.geomspace(2e-5, 3e-2, 8) * y.var()
    else:
        tree, grid["ccp_alpha"] = DecisionTreeClassifier(), np.geomspace(1e-4, 3e-2, 8)
        grid["criterion"] = ["gini", "entropy"]
    return timing.timed(lambda: GridSearchCV(tree, grid, cv=3, n_jobs=-1).fit(x, y)).seconds


def print_speed(index: dict[str, Any]) -> None:
    grid_search_seconds(*next(iter(index.items())))  # starts the worker processes
    theirs = np.array([grid_search_seconds(name, about) for name, about in index.items()])
    ours = np.array([scores(name, about)["seconds"] / 5 for name, about in index.items()])
    print(f"\nOne fit on each table: {timing.duration(ours.sum())}; the grid search: {timing.duration(theirs.sum())}.")
    print(f"Lead in all: {timing.at_least(theirs.sum() / ours.sum(), 20)}")
    print("Lead by table, least, median and most:", *map(timing.times, np.quantile(theirs / ours, [0, 0.5, 1])))


def mean(measure: str, values: list[float | None]) -> float:
    figures = np.array(values, float)
    return float(np.exp(np.log(figures).mean()) if measure == "leaves" else figures.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", action="store_true", help="also print gainwood's scores on each table")
    parser.add_argument("--speed", action="store_true", help="also time the grid search, which takes a minute")
    arguments = parser.parse_args()
    index, results = (json.loads((SUITE / f"{each}.json").read_text()) for each in ("index", "peers"))
    ours = {"gainwood": {}, "gainwood_8_leaves": {"max_leaves": 8}, "gainwood_cart": {"method": "cart"}}
    for name, about in index.items():
        results[name] = {label: scores(name, about, **options) for label, options in ours.items()} | results[name]
    for task, measures in MEASURES.items():
        names = [name for name in index if index[name]["task"] == task]
        print(f"\n{f'{task}, {len(names)} tables':28}", *(f"{each:>9}" for each in measures))
        rows = {name: [results[name]["gainwood"]] for name in names} if arguments.tables else {}
        rows |= {label: [results[name][label] for name in names] for label in results[names[0]]}
        for label, found in rows.items():
            means = {each: mean(each, [table.get(each) for table in found]) for each in measures}
            print(f"{label:28}", *(f"{value:9.{1 if each == 'leaves' else 4}f}" for each, value in means.items()))
    if arguments.speed:
        print_speed(index)


if __name__ == "__main__":
    main()
