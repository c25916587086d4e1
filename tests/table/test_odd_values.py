"""Values and options that libraries hand over in less common forms."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gainwood as gw
from tests.naive import fit

Y = ["a", "a", "b", "b"]
DAYS = pd.Series(pd.to_datetime([0, 1, 2, 3], unit="D"))
WIDE = [2**60 + each for each in range(4)]
CUT = pd.cut(pd.Series([0, 1, 2, 3]), 4)


@pytest.mark.parametrize(
    ("trained", "new", "options"),
    [
        (DAYS.astype("category"), DAYS, {}),
        (DAYS, DAYS.astype("category"), {"categorical": "x"}),
        (DAYS, DAYS, {"ordered": {"x": list(DAYS)}}),
        (pd.DatetimeIndex(DAYS, tz="UTC"), ["1970-01-01", "1970-01-02T00:00Z", "1970-01-03", "1970-01-04"], {}),
        ([dt.date(1970, 1, 1), *DAYS[1:]], DAYS, {}),
        (CUT, list(CUT), {}),
        (DAYS.dt.to_period("D"), list(DAYS.dt.to_period("D")), {}),
        (DAYS - DAYS[0], list((DAYS - DAYS[0]).to_numpy().astype("m8[ns]")), {}),
        ([Decimal("1.5"), 2, Decimal(10), 11.5], [1, 1.7, 12, 13], {}),
        ([Decimal("NaN"), Decimal(1), Decimal(5), Decimal("Infinity")], [None, 1, 5, 6], {}),
        (pl.Series(WIDE).cast(pl.Decimal(38, 0)), WIDE, {}),
        (pl.Series(WIDE, dtype=pl.UInt128), WIDE, {}),
        ([-np.inf, 0, 1, np.inf], [-np.inf, 0, 1, np.inf], {"categorical": "x"}),
        ([0, 1, 2, 3], [0, 1, 2, 3], {"ordered": {"x": [0, 1, 2, 3, np.nan]}}),
        (pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["u", "u", None, "v"]), ["u", "u", None, "v"], {}),
        (pa.array([1.0, 2.0, np.nan, 4.0]).dictionary_encode(), [1, 2, None, 4], {}),
    ],
)
def test_a_saved_model_predicts_the_same_values_in_another_form(trained, new, options, tmp_path):
    fit({"x": trained}, Y, **options).save(tmp_path / "model.json")
    assert gw.load(tmp_path / "model.json").predict({"x": new}).tolist() == Y


def test_a_few_rows_of_durations_beside_floats_are_still_seconds():
    table = pl.DataFrame({"x": [dt.timedelta(seconds=each) for each in range(4)], "z": [0.5] * 4})
    assert fit(table, Y).predict(table).tolist() == Y


def test_a_dict_of_dicts_is_read_by_its_values():
    model = fit(pd.DataFrame({"x": [9, 8, 2, 1], "y": Y}).to_dict(), "y")
    assert model.predict({"x": [9, 1]}).tolist() == ["a", "b"]


def test_one_dear_mistake_leaves_the_other_labels_alone():
    model = fit({"x": [0, 1, 2]}, ["a", "b", "c"], costs={("a", "b"): 1e6})
    assert model.predict({"x": [0, 1, 2]}).tolist() == ["a", "b", "c"]


def test_numbered_columns_can_be_named_in_options():
    table = pd.DataFrame({0: np.arange(40) // 4, 1: np.arange(40) % 2, 2: Y * 10})
    model = gw.fit(table, np.int64(2), group=0, ordered={1: [1, 0]})
    assert model.record.group == "0"
    assert model.tree.columns[0].levels == (1, 0)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2, 3, 4], [0, 1e90, 2e90, 3e90], {"weight": [1e90] * 4, "task": "regression"}, "too large to square"),
        ([1, 2, 10**40, 10**41], Y, {}, "too large"),
        ((np.arange(4) * 4_000_000).astype("M8[D]"), Y, {}, "9999"),
        ([1, 2, 3, 4], pd.DataFrame({"u": Y, "v": Y}), {}, "one column"),
        ([1, 2, 3, 4], Y, {"group": np.arange(4)}, "name of one column"),
        ([1, 2, 3, 4], Y, {"costs": np.eye(2)}, "costs takes"),
        ([1, 2, 3, 4], Y, {"ordered": {"x": 3}}, "ordered takes"),
    ],
)
def test_refusals(x, y, options, message):
    with pytest.raises(gw.InputError, match=message):
        gw.fit({"x": x}, y, **options)


def test_an_estimator_takes_a_mask_of_columns():
    from gainwood.sklearn import TreeClassifier

    model = TreeClassifier(categorical=[False, True]).fit(np.arange(8.0).reshape(4, 2), Y).model_
    assert [column.kind for column in model.tree.columns] == ["number", "category"]


def test_a_group_of_very_large_numbers_may_have_blanks():
    groups = [None if row % 7 == 0 else 2**62 + row // 4 for row in range(40)]
    assert gw.fit({"x": np.arange(40) % 5, "g": groups}, Y * 10, group="g").validation
