"""Files read in parts give the table that one machine reads."""

import gzip

import numpy as np
import polars as pl
import pytest

import gainwood as gw
from gainwood.cluster import procedure
from tests.cluster.tools import InlinePool, assert_same_splits, random_frame
from tests.naive import fit

FRAME = pl.from_pandas(random_frame(0, 3, 1500)[0])


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    pool = InlinePool()
    pool.part_bytes = 30_000
    monkeypatch.setattr(procedure, "connected", pool.connected)


def compare(path, whole=None, **options):
    options |= {"method": "id3", "max_depth": 3}
    model = fit(path, "y", cluster="local", **options)
    assert_same_splits(model, fit(path if whole is None else whole, "y", **options))
    return model


def test_a_pattern_a_folder_and_row_groups(tmp_path):
    frame = FRAME.with_columns(
        pl.col("kind").cast(pl.Enum(list("fadbce"))), day=pl.col("tied").cast(pl.Int32).cast(pl.Date)
    )
    for number, part in ((2, frame[:100]), (3, frame[:0]), (10, frame[100:])):
        part.write_parquet(tmp_path / f"part[{number}].parquet", row_group_size=200)
    (tmp_path / "_SUCCESS").touch()
    assert "from 3 files" in compare(tmp_path / "*.parquet", frame).notes[0]
    compare(tmp_path, frame)
    compare(tmp_path / "part[10].parquet")


def test_folders_named_after_a_value_are_a_column(tmp_path):
    frame = FRAME.drop_nulls("kind").sort("kind")
    for (kind,), part in frame.group_by("kind"):
        (tmp_path / f"kind={kind}").mkdir()
        part.drop("kind").write_parquet(tmp_path / f"kind={kind}" / "0.parquet")
    compare(tmp_path, frame.select(pl.exclude("kind"), "kind"))


TEXTS = {
    "plain": FRAME.write_csv(),
    "title": "Sales of 2024\n\n" + FRAME.write_csv(),
    "decimal commas": FRAME.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n"),
    "line breaks in cells": FRAME.with_columns(pl.col("kind") + '\n"\n' + "x\n" * 20 + "end").write_csv(),
    "a long run of NA": FRAME.sort("real").write_csv(null_value="NA") + "1,NA,NA,0.5,true,1\n" * 3000,
    "json lines": FRAME.write_ndjson(),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_large_text_file_is_cut_between_rows(name, tmp_path):
    (tmp_path / "table.txt").write_bytes(TEXTS[name].encode())
    assert compare(tmp_path / "table.txt").tree.root.rows >= FRAME.height


def test_a_packed_file_is_read_whole(tmp_path):
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(TEXTS["plain"].encode()))
    compare(tmp_path / "table.csv.gz")


def test_spellings_are_joined_across_parts(tmp_path):
    shouted = pl.when(pl.int_range(pl.len()) < 500).then(pl.col("kind").str.to_uppercase()).otherwise("kind")
    FRAME.with_columns(kind=shouted).write_csv(tmp_path / "table.csv")
    assert compare(tmp_path / "table.csv").tree.columns[2].levels == tuple("abcdef")


def test_a_file_that_does_not_show_its_decimal_mark_is_not_guessed_at(tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n1,5;no\n2,25;no\n")
    (tmp_path / "b.csv").write_text("x;y\n3,125;yes\n4,375;yes\n")
    with pytest.raises(gw.InputError, match=r"b\.csv does not show its decimal mark"):
        fit(tmp_path, "y", cluster="local")
    model = fit(tmp_path, "y", cluster="local", decimal=",", method="id3")
    assert 2.25 < model.tree.root.split.conditions[0].threshold < 3.125


def test_bad_files_are_named(tmp_path):
    def refusal(pattern, target="y"):
        with pytest.raises(gw.InputError) as raised:
            fit(tmp_path / pattern, target, cluster="local")
        return str(raised.value)

    FRAME.write_parquet(tmp_path / "a.parquet")
    assert "no file that matches" in refusal("*.pq")
    assert "no target column 'why'" in refusal("*", "why")
    assert "must be columns" in refusal("*", np.zeros(1500))
    FRAME.with_columns(real=pl.lit("text")).write_parquet(tmp_path / "b.parquet")
    assert "'real' holds numbers in a.parquet, but text in b.parquet" in refusal("*")
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-50])
    assert "b.parquet cannot be read as Parquet" in refusal("*")
