import csv
import io
import json
import sys

import polars as pl
import pytest

import gainwood as gw

GROWN = {"method": "cart", "prune": False, "validate": False, "audit": False}
TRAINING = "id,size,colour,ok\n001,1.50,red,TRUE\n002,2.50,red,FALSE\n003,1.50,blue,FALSE\n004,1.25,red,TRUE\n"


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.fixture
def files(tmp_path):
    def write(training=TRAINING, target="ok", new=None, **options):
        paths = tmp_path / "model.json", tmp_path / "new.csv"
        (tmp_path / "old.csv").write_text(training, encoding="utf-8")
        gw.fit(tmp_path / "old.csv", target, **GROWN, **options).save(paths[0])
        paths[1].write_text(new or training, encoding="utf-8")
        return paths

    return write


def test_labels_are_printed_as_the_file_spells_them(cli, files):
    ran = cli("predict", *files(ignore=["id"]))
    assert (ran.code, ran.out) == (0, "prediction\nTRUE\nFALSE\nFALSE\nTRUE\n")


def test_probabilities_the_leaf_and_columns_as_written(cli, files):
    model, data = files(ignore=["id"])
    rows = rows_of(cli("predict", model, data, "--keep", "id,size", "--keep", "ok", "--probabilities", "--leaf").out)
    assert rows[0] == ["id", "size", "ok", "prediction", "probability_FALSE", "probability_TRUE", "leaf"]
    assert rows[1][:6] == ["001", "1.50", "TRUE", "TRUE", "0.0", "1.0"]
    assert [int(row[6]) for row in rows[1:]] == gw.load(model).apply(data).tolist()


def test_a_carried_column_keeps_its_name(cli, files):
    ran = cli("predict", *files(new="prediction,size,colour\nx,1,red\n", ignore=["id"]), "--keep-all")
    assert rows_of(ran.out) == [["prediction", "size", "colour", "prediction_2"], ["x", "1", "red", "TRUE"]]


def test_standard_input_reading_options_and_json(cli, files, monkeypatch):
    model, _ = files(ignore=["id"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"colour;size\nRED;1,250\n")))
    assert json.loads(cli("predict", model, "-", "--json", "--decimal", ",").out) == [{"prediction": "TRUE"}]


def test_an_unseen_level_is_told_and_no_rows_give_a_header(cli, files):
    assert (
        "'colour' has a level that training never saw in 1 row"
        in cli("predict", *files(new="size,colour\n1,green\n", ignore=["id"])).err
    )
    assert cli("predict", *files(new="size,colour\n", ignore=["id"]), "--leaf").out == "prediction,leaf\n"


def test_numbers_keep_their_type(cli, files, tmp_path):
    assert cli("predict", *files("x,y\n1,-1\n2,30\n", "y")).out == "prediction\n-1\n30\n"
    model, data = files("x,y\n1,0.1\n2,2e-10\n", "y")
    assert cli("predict", model, data, "--output", tmp_path / "out.parquet").out == ""
    assert pl.read_parquet(tmp_path / "out.parquet")["prediction"].to_list() == pytest.approx([0.1, 2e-10])
    assert "regression" in cli("predict", model, data, "--probabilities").err


@pytest.mark.parametrize(("new", "expected"), [("?,5,1\n?,5,9\n", "ab"), ("5,9\n5,1\n", "ba")])
def test_rows_without_a_header_may_lack_the_target(cli, files, new, expected):
    ran = cli("predict", *files("a,5,1\nb,5,9\na,5,2\nb,5,8\n", "column_1", new))
    assert ran.out.split() == ["prediction", *expected]


def test_a_terminal_gets_no_control_characters(cli, files, monkeypatch):
    paths = files("x,y\n1,\x1b[2Jwipe\n2,b\n", "y")
    assert "\x1b" in cli("predict", *paths).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert cli("predict", *paths).out == "prediction\n\\x1b[2Jwipe\nb\n"


def test_an_input_is_never_overwritten(cli, files, tmp_path):
    model, data = files(ignore=["id"])
    (tmp_path / "link.csv").symlink_to(data)
    for output in (model, data, tmp_path / "link.csv"):
        before = output.read_bytes()
        ran = cli("predict", model, data, "--output", output)
        assert (ran.code, output.read_bytes()) == (2, before)
        assert "also an input" in ran.err


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        ("size,shade\n1,red\n", [], "lacks 'colour'"),
        ("size,colour\nbig,red\n", [], "line 2: 'big' in column 'size'"),
        (None, ["--keep", "color"], "Did you mean 'colour'?"),
        (None, ["--output", "out.docx"], "Cannot write .docx"),
        (None, ["--output", "out.csv", "--json"], "Leave out --json"),
        (None, ["--output", "no/folder/out.csv"], "Cannot write no/folder/out.csv"),
    ],
)
def test_a_mistake_gets_one_line_and_code_2(cli, files, tmp_path, monkeypatch, new, options, message):
    monkeypatch.chdir(tmp_path)
    ran = cli("predict", *files(new=new, ignore=["id"]), *options)
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err


def test_real_files_fit_and_get_a_prediction_for_every_row(cli, shared, tmp_path):
    for entry in json.loads((shared / "files" / "index.json").read_text(encoding="utf-8")):
        path = shared / "files" / entry["file"]
        gw.fit(path, entry["target"], max_depth=4, **GROWN).save(tmp_path / "model.json")
        rows = json.loads(cli("predict", tmp_path / "model.json", path, "--json").out)
        from_frame = gw.load(tmp_path / "model.json").predict(gw.read_table(path)).tolist()
        assert [row["prediction"] for row in rows[: entry["rows"]]] == from_frame, entry["file"]
