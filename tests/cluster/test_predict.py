import dask
import dask.dataframe as dd
import numpy as np
import pytest

import gainwood as gw
from tests.cluster.tools import cut_at, random_frame
from tests.naive import fit


@pytest.mark.parametrize("target", ["text", "whole", "boolean", "number"])
@pytest.mark.parametrize("options", [{"method": "cart", "max_depth": 4}, {"max_depth": 0}], ids=["tree", "leaf"])
def test_answers_are_those_for_the_same_rows_in_memory(target, options):
    frame = random_frame(0, 3, 200)[0].set_axis(range(1000, 1200))
    y = {"text": frame.y.astype(str), "whole": frame.y, "boolean": frame.y > 0, "number": frame.y + 0.5}[target]
    model = fit(frame.drop(columns="y"), y, **options)
    for method in ("predict", "apply", "predict_proba")[: 2 + (target != "number")]:
        lazy = getattr(model, method)(cut_at(frame, 0, 50))
        found = lazy.compute(scheduler="sync")
        np.testing.assert_array_equal(found.to_numpy(), getattr(model, method)(frame))
        assert found.index.equals(frame.index)
        assert list(found) == list(model.classes) if found.ndim == 2 else found.dtype == lazy.dtype


def test_nothing_is_computed_until_it_is_asked_for():
    frame, calls = random_frame(0, 2, 200)[0], []

    def rows():
        calls.append(1)
        return frame

    model, table = fit(frame, "y", method="id3"), dd.from_delayed([dask.delayed(rows)()], frame.head(0))
    lazy = model.predict(table)
    with pytest.raises(gw.InputError, match="lacks 'real'"):
        model.predict(table.drop(columns="real"))
    with pytest.raises(gw.InputError, match="Only fit and the predictions"):
        gw.audit(table, "y")
    assert not calls
    assert len(lazy.compute(scheduler="sync")) == 200
