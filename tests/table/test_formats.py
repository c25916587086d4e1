"""Workbooks, ARFF, Parquet and JSON Lines; real files; and the limits."""

import datetime as dt
import io
import json
import struct
import zipfile

import polars as pl
import pytest

from gainwood.errors import InputError
from gainwood.table.files import read_for_training
from gainwood.table.schema import MAX_COLUMNS, Column, Reading
from tests.table.saving import as_workbook, columns_of, read, read_new


def test_real_files_read_as_their_index_says(shared):
    for entry in json.loads((shared / "files" / "index.json").read_text(encoding="utf-8")):
        table = read_for_training(shared / "files" / entry["file"], Reading())
        found = {
            "file": entry["file"],
            "rows": table.frame.height,
            "columns": table.frame.width,
            "numeric": [cells.name for cells in table.frame if cells.dtype.is_numeric()],
            "dates": [cells.name for cells in table.frame if cells.dtype == pl.Date],
            "missing": {cells.name: cells.null_count() for cells in table.frame if cells.has_nulls()},
            "sheet": table.reading.sheet,
        }
        assert found == {key: entry[key] for key in found}


def test_a_workbook_keeps_what_its_cells_store(tmp_path):
    expected = {
        "tiny": [1e-12, 0.1234567890123],
        "mixed": [1.234, None],
        "code": ["007", "12"],
        "text": [1.5, 1234.0],
        "day": [dt.date(2024, 2, 1), dt.date(2024, 1, 2)],
        "moment": [dt.datetime(2024, 2, 1, 8, 30), dt.datetime(2024, 1, 2)],
        "time": ["08:30:00", "09:00:00"],
        "flag": ["TRUE", "FALSE"],
        "level": ["NA", "None"],
    }
    cells = expected | {
        "mixed": [1.234, "n/a"],
        "code": ["007", 12],
        "text": ["1,5", "1.234"],
        "time": [dt.time(8, 30), dt.time(9)],
        "flag": [True, False],
    }
    assert columns_of(read(tmp_path, as_workbook(Data=[list(cells), *zip(*cells.values(), strict=True)]))) == expected


SHEETS = {
    "About": [["What this is"], ["and who made it"]],
    "Train": [["x", "y"], [1, "a"], [2, "b"]],
    "More": [["x", "y"], [3, "a"], [4, "b"], [5, "b"]],
    "New": [["z"], [6]],
    "Secret": [["p", "q"], *[[7, 8]] * 20],
}


def test_the_sheet_with_the_table_is_chosen_and_the_others_are_named(tmp_path):
    table = read(tmp_path, as_workbook(hidden=["Secret"], **SHEETS))
    assert (table.reading.sheet, table.frame["x"].to_list()) == ("Train", [1, 2])
    assert table.notes[1] == "To read 'About', 'More' or 'New' instead, give --sheet."
    assert read_new(tmp_path, as_workbook(**SHEETS), Column("z", "number")).frame["z"].to_list() == [6]


def test_a_sheet_by_name_or_position(tmp_path):
    for sheet in ("More", "more", "3", 3):
        assert read(tmp_path, as_workbook(**SHEETS), sheet=sheet).frame.height == 3
    with pytest.raises(InputError, match="Did you mean 'Train'"):
        read(tmp_path, as_workbook(**SHEETS), sheet="Trian")
    with pytest.raises(InputError, match="count from 1"):
        read(tmp_path, as_workbook(**SHEETS), sheet=0)


def test_a_fault_in_a_sheet_has_its_row(tmp_path):
    rows = [[], ["Title"], ["x", "y"], *([n, "a"] for n in range(20)), ["oops", "b"]]
    with pytest.raises(InputError, match="row 24: 'oops'"):
        read(tmp_path, as_workbook(Data=rows))


def test_stored_numbers_match_a_models_text_levels(tmp_path):
    column = Column("x", "category", ("1", "2.5", "5more"))
    assert read_new(tmp_path, as_workbook(Data=[["x"], [1], [2.5]]), column).frame["x"].to_list() == ["1", "2.5"]


ARFF = """% a comment
@RELATION 'the weather'
@attribute\t'wind speed' {'very high' , low,Low, 'it\\'s', NA} % in order
@attribute count integer [0, 10]
@attribute day date "dd/MM/yyyy"
@attribute note string
@DATA
low,1.5,01/02/2024,007
% between rows
'it\\'s', ?, ?, 'a, b'
'very high',3,02/02/2024,?
"""


def test_arff_is_taken_exactly(tmp_path):
    frame = read(tmp_path, ARFF).frame
    assert frame["wind speed"].dtype == pl.Enum(["very high", "low", "Low", "it's", "NA"])
    assert frame.rows() == [
        ("low", 1.5, dt.date(2024, 2, 1), "007"),
        ("it's", None, None, "a, b"),
        ("very high", 3.0, dt.date(2024, 2, 2), None),
    ]


def test_sparse_arff_leaves_out_zeros_and_first_levels(tmp_path):
    text = "@relation r\n@attribute a {1,0}\n@attribute b numeric\n@data\n{0 0, 1 2.5}\n{}\n{0 ?}\n"
    assert read(tmp_path, text).frame.rows() == [("0", 2.5), ("1", 0.0), (None, 0.0)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("low,1.5", "mid,1.5", "line 8: 'mid' in 'wind speed' is not one of its declared levels"),
        ("1.5", "x", "line 8: 'x' in 'count' is not a number"),
        (",3,", ",", "line 11: expected a dense row for 4 attributes"),
        ("note string", "note relational", "line 6: expected @attribute"),
        ("note string", "day string", "declared twice"),
        ("note string", "note {" + "a," * 60 + "b c", "line 6"),
        ("@DATA", "", "@data line"),
    ],
)
def test_bad_arff_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, ARFF.replace(old, new))


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def test_parquet_is_taken_exactly(tmp_path):
    frame = pl.DataFrame({"a": ["yes", "YES", " ?", ""], "b": ["1", "2", "3", "4"], "c": [True, None, False, True]})
    assert read(tmp_path, parquet(frame)).frame.equals(frame)
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(tmp_path, parquet(frame)[:-20])


def test_json_lines_and_a_json_array(tmp_path):
    records = [
        {"n": 1, "x": 1.234, "flag": True, "day": "2024-01-31", "level": "a", "mixed": 5},
        {"n": 2**53 + 1, "x": 2, "flag": None, "level": "A", "mixed": "n/a", "late": [1]},
    ]
    expected = {
        "n": [1, 2**53 + 1],
        "x": [1.234, 2.0],
        "flag": [True, None],
        "day": [dt.date(2024, 1, 31), None],
        "level": ["a", "A"],
        "mixed": [5, None],
        "late": [None, "[1]"],
    }
    lines = "\n\n".join(map(json.dumps, records))
    for content in (lines, f"// exported today\n{lines}", json.dumps(records, indent=2)):
        assert columns_of(read(tmp_path, content)) == expected
    with pytest.raises(InputError, match="line 4: this is not valid JSON"):
        read(tmp_path, lines + "\n{broken")
    with pytest.raises(InputError, match="line 4: expected an object"):
        read(tmp_path, lines + "\n5")


def with_sheet_edited(old, new):
    file = io.BytesIO()
    source = zipfile.ZipFile(io.BytesIO(as_workbook(Data=[["x", "y"], [1, 2]])))
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def declaring_size(size):
    data = bytearray(as_workbook(Data=[["x"], [1]]))
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, size)
    return bytes(data)


PAST_LIMITS = {
    "columns": (lambda: "a," * MAX_COLUMNS + "a\n", "the limit is 100,000"),
    "quoted columns": (lambda: '"a",' * MAX_COLUMNS + '"a"\n', "the limit is 100,000"),
    "one endless line": (lambda: "a" * 20_000_000, "limit of 16 MB"),
    "keys": (lambda: json.dumps(dict.fromkeys(map(str, range(MAX_COLUMNS + 1)), 1)), "the limit is 100,000"),
    "scattered keys": (lambda: "".join(f'{{"k{n}": 1}}\n' for n in range(11_000)), "100,000,000 cells"),
    "sparse rows": (
        lambda: "@relation r\n" + "".join(f"@attribute a{n} real\n" for n in range(9000)) + "@data\n" + "{}\n" * 20_000,
        "100,000,000 cells",
    ),
    "unpacked size": (lambda: declaring_size(3_000_000_000), "limit for a workbook is 2,000 MB"),
    "understated size": (lambda: declaring_size(10), "cannot be read as a workbook"),
    "far cell": (lambda: with_sheet_edited(b'r="B2"', b'r="XFD1048576"'), "100,000,000 cells"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_input_past_a_limit_is_refused(tmp_path, name):
    make, message = PAST_LIMITS[name]
    with pytest.raises(InputError, match=message):
        read(tmp_path, make())


def test_a_zipped_table_is_told_from_a_workbook(tmp_path):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("table.csv", "a,b\n1,2\n")
    with pytest.raises(InputError, match="Unpack it"):
        read(tmp_path, file.getvalue())
