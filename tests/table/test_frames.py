"""Tables in memory, from each library."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gainwood as gw
from tests.naive import assert_same_tree, fit


@pytest.fixture(scope="module")
def mixed():
    random = np.random.default_rng(0)

    def blanked(values):
        return [None if random.random() < 0.1 else each for each in values]

    steps = random.integers(50, size=(3, 200)).tolist()
    return pl.DataFrame(
        {
            "number": blanked(random.normal(size=200).tolist()),
            "whole": blanked(steps[0]),
            "text": blanked(random.choice(["é", "b", "Z"], 200).tolist()),
            "flag": blanked((random.random(200) < 0.5).tolist()),
            "day": blanked([dt.date(2024, 1, 1) + dt.timedelta(each) for each in steps[1]]),
            "moment": blanked(
                [dt.datetime(2024, 1, 1, tzinfo=dt.UTC) + dt.timedelta(minutes=each) for each in steps[2]]
            ),
            "y": random.choice(["no", "yes"], 200),
        }
    )


HOLDERS = {
    "lazy": lambda frame: frame.lazy(),
    "arrow": lambda frame: frame.to_arrow(),
    "pandas": lambda frame: frame.to_pandas(date_as_object=True),
    "pandas nullable": lambda frame: frame.to_pandas(date_as_object=True).convert_dtypes(),
    "pandas arrow": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    "pandas objects": lambda frame: frame.to_pandas(date_as_object=True).astype(object),
    "lists": lambda frame: frame.to_dict(as_series=False),
    "rows": lambda frame: frame.to_dicts(),
    "categorical": lambda frame: frame.cast({"text": pl.Categorical}),
    "another zone": lambda frame: frame.with_columns(pl.col("moment").dt.convert_time_zone("Asia/Tokyo")),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_library_gives_the_same_tree_and_predictions(mixed, holder):
    plain, other = (fit(table, "y", method="cart", prune=False) for table in (mixed, HOLDERS[holder](mixed)))
    assert len(plain.tree.used) == 6
    assert_same_tree(plain.tree, other.tree)
    assert (plain.apply(HOLDERS[holder](mixed)) == plain.apply(mixed)).all()


@pytest.mark.parametrize(
    "declared",
    [
        pl.Series(list("bca"), dtype=pl.Enum(list("cba"))),
        pd.Categorical(list("bca"), categories=list("cba")),
        pa.DictionaryArray.from_arrays([1, 0, 2], list("cba")),
    ],
    ids=type,
)
def test_a_declared_order_is_kept(declared):
    model = fit({"x": declared}, declared, method="id3")
    assert model.classes.tolist() == list(model.tree.columns[0].levels) == list("cba")


@pytest.mark.parametrize("labels", [[True, False], [7, -1], [1.0, 2.0], ["a", "a longer one"]])
def test_labels_come_back_in_their_own_type(labels):
    predicted = fit({"x": [0, 1]}, labels).predict({"x": [0, 1]}).tolist()
    assert (predicted, list(map(type, predicted))) == (labels, list(map(type, labels)))


@pytest.mark.parametrize(
    ("y", "task"),
    [(np.arange(60) % 20, "classification"), (np.arange(60) % 21, "regression"), (np.arange(60) % 2 / 2, "regression")],
)
def test_the_task_is_inferred(y, task):
    assert fit({"x": np.arange(60)}, y).tree.task == task


def test_rows_without_a_target_are_left_out_and_counted():
    model = fit({"x": [1, 2, 3, 4], "y": ["a", None, None, "b"]}, "y")
    assert model.tree.root.rows == 2
    assert "Left out 2 rows with a blank y." in model.notes


def test_a_typed_row_is_read_with_the_training_types():
    table = {"code": [1, 2, 3, 3], "day": [dt.date(2024, 1, each) for each in (1, 1, 1, 9)]}
    model = fit(table, list("abcd"), categorical="code", method="cart", prune=False)
    assert model.predict({"code": "3", "day": "2024-01-20"}).tolist() == ["d"]
    assert model.predict({"code": 2.0, "day": dt.datetime(2024, 1, 1, 12)}).tolist() == ["b"]


TABLE = {"size": [1, 2], "w": [1, -1], "label": ["a", "b"]}


@pytest.mark.parametrize(
    ("table", "target", "options", "message"),
    [
        (TABLE, "lable", {}, "Did you mean 'label'"),
        (TABLE, "label", {"weight": "w"}, "row 2 of 'w' is -1"),
        (TABLE, "label", {"weight": [0, 0]}, "zero"),
        (TABLE, "label", {"ignore": ["sise"]}, "Did you mean 'size'"),
        (TABLE, "label", {"ignore": ["size", "w"]}, "no column left"),
        (TABLE, "label", {"max_dept": 2}, "Did you mean 'max_depth'"),
        (TABLE, "label", {"max_depth": -1}, "at least 0"),
        (TABLE, "label", {"method": "c4.5"}, "Did you mean 'c45'"),
        (TABLE, "label", {"task": "regression"}, "holds categories"),
        (TABLE, "label", {"costs": {("a", "z"): 2}}, "no class 'z'"),
        (TABLE, "label", {"ordered": {"size": [1]}}, "leaves out its level 2"),
        (TABLE, [1.5, 2.5], {"method": "c45"}, "auto, cart or id3"),
        (TABLE, [1, 2, 3], {}, "3 values, but the table has 2"),
        (TABLE, [None, None], {}, "blank in every row"),
        (TABLE, [1.5, np.inf], {}, "infinite in row 2"),
        (TABLE, [1.5, 1e200], {}, "too large"),
        ({"x": [], "y": []}, "y", {}, "no rows"),
        ({"x": [1], "y": [1, 2]}, "y", {}, "has 2 values"),
        ({"x": [[1], [2]], "y": [1, 2]}, "y", {}, "cannot split"),
        (np.zeros(3), [1, 2, 3], {}, "rows and columns"),
        (42, "y", {}, "not a table"),
    ],
)
def test_bad_input_is_named(table, target, options, message):
    with pytest.raises(gw.InputError, match=message):
        fit(table, target, **options)
