"""Exports in their real engines. This shares no code with `--verify`, so that each checks the other."""

import datetime as dt
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl

POSTGRES_TYPES = {
    pl.Float64: "float8", pl.Float32: "float4", pl.Boolean: "boolean", pl.String: "text", pl.Date: "date",
    pl.Datetime: "timestamp",
}  # fmt: skip


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def numbered(frame):
    return frame.with_row_index("position of the row")


def in_duckdb(frame, select):
    with closing(duckdb.connect(config={"threads": 1})) as connection:
        connection.register("given", numbered(frame).to_arrow())
        connection.execute("CREATE TABLE t AS FROM given")
        return connection.execute(f'SELECT {select} FROM t ORDER BY "position of the row"').fetchall()


def in_sqlite(frame, select):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(map(quoted, frame.columns))})")
        rows = [[str(each) if isinstance(each, dt.date) else each for each in row] for row in frame.rows()]
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)
        return connection.execute(f"SELECT {select} FROM t ORDER BY rowid").fetchall()


def in_postgres(connection, frame, select, types=POSTGRES_TYPES):
    frame = numbered(frame)
    columns = (f"{quoted(each.name)} {types.get(each.dtype.base_type(), 'bigint')}" for each in frame)
    with connection.transaction(force_rollback=True), connection.cursor(binary=True) as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE t ({', '.join(columns)})")
        with connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        return cursor.execute(f'SELECT {select} FROM t ORDER BY "position of the row"').fetchall()


def by_sql(model, frame, dialect, run):
    """As each `by_` function: a list of (prediction, leaf, *probabilities)."""
    outputs = ["prediction", "leaf", *["probabilities"] * bool(model.tree.classes)]
    return run(frame, ", ".join(model.to_sql(dialect, output=each) for each in outputs))


def module_of(model):
    module = {}
    exec(model.to_python(), module)
    return module


def by_python(model, frame):
    module = module_of(model)
    probabilities = module.get("predict_proba", lambda row: ())
    return [(module["predict"](row), module["leaf"](row), *probabilities(row)) for row in frame.to_dicts()]


def session_of(model):
    onnx.checker.check_model(exported := model.to_onnx(), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(exported.SerializeToString(), options)


def by_onnx(model, frame):
    session, inputs = session_of(model), {}
    for each in session.get_inputs():
        cells = frame.to_series(frame.columns.index(each.name))
        cells = (cells.to_physical() if cells.dtype.is_temporal() else cells).to_list()
        if each.type == "tensor(string)":
            inputs[each.name] = np.array(["" if cell is None else str(cell) for cell in cells], object)[:, None]
        else:
            inputs[each.name] = np.array(cells, float)[:, None]
    prediction, *probabilities, leaf = (each.tolist() for each in session.run(None, inputs))
    shares = probabilities[0] if probabilities else [()] * len(leaf)
    return [(a, b, *c) for a, b, c in zip(prediction, leaf, shares, strict=True)]


def assert_agrees(model, frame, found):
    """Bit for bit, but for blended sums. Classes of mixed types may come back as text."""
    expected, predictions = model.predict(frame).tolist(), [row[0] for row in found]
    if len(set(map(type, model.tree.classes))) > 1:
        expected, predictions = list(map(str, expected)), list(map(str, predictions))
    assert [row[1] for row in found] == model.apply(frame).tolist()
    assert predictions == expected
    if model.tree.classes:
        assert all(type(share) is float for share in found[0][2:])
        shares, tolerance = [row[2:] for row in found], 1e-13 * model.tree.blends
        np.testing.assert_allclose(shares, model.predict_proba(frame), rtol=0, atol=tolerance)
