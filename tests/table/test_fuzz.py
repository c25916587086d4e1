"""Seeded fuzzing: a table saved in any mix of ways comes back whole, and a damaged file never crashes."""

import contextlib
import csv
import datetime as dt
import gzip
import io
import json
import random

import polars as pl
import pytest

from gainwood.errors import InputError
from gainwood.table.schema import Column
from tests.table.saving import as_text, as_workbook, columns_of, read, read_new

WORDS = ["red", "dark blue", "NA", "None", "café", "a, b", "x;y", "it's", '5" nail', "a|b", "two\nlines", "€ off"]
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y"]


def random_table(rng):
    height = rng.choice([3, 8, 40])
    words = rng.sample(WORDS, 3)
    # The first row settles the conventions, so that there is one right reading.
    makers = {
        "amount": lambda at: rng.randrange(-(10**6), 10**6) / 100 if at else 1234.25,
        "count": lambda at: rng.randrange(10 ** rng.randrange(1, 7)),
        "day": lambda at: dt.date(2024, 1, 31) + dt.timedelta(at and rng.randrange(900)),
        "code": lambda at: f"{rng.randrange(1000) if at else 7:04}",
        "the kind": lambda at: rng.choice(words),
    }
    names = [*rng.sample(list(makers), rng.randrange(1, 6)), "label"]
    table = {
        name: [None if at > 1 and rng.random() < 0.1 else makers[name](at) for at in range(height)]
        for name in names[:-1]
    }
    return table | {"label": [rng.choice(["yes", "no"]) for _ in range(height)]}


def spelled(table, rng):
    grouping = "," if "amount" in table and rng.random() < 0.5 else ""
    marks = str.maketrans(rng.choice([{}, {",": ".", ".": ","}, {",": "\u00a0", ".": ","}]))
    date_form, blank = rng.choice(DATE_FORMS), rng.choice(["", "?", " "])

    def spell(value):
        if isinstance(value, int | float):
            return format(value, grouping).translate(marks)
        return value.strftime(date_form) if isinstance(value, dt.date) else value or blank

    return [list(table), *([spell(value) for value in row] for row in zip(*table.values(), strict=True))]


def saved_somehow(table, rng):
    rows = spelled(table, rng)
    gap = [""] * len(table)
    if rng.random() < 0.3:
        rows.insert(rng.randrange(2, len(rows)), rng.choice([[], gap]))
    if rng.random() < 0.3:
        rows = [*rng.choice([[["Monthly report"]], [["Report, 2024", *gap[1:]], gap], [["# note"], []]]), *rows]
    if rng.random() < 0.2:
        rows = [[*row, ""] if row else row for row in rows]
    if rng.random() < 0.1:
        return as_workbook(Data=rows)
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    text = as_text(rows, rng.choice(",;\t|"), rng.choice(["\n", "\r\n"]), quoting=quoting)
    data = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(data) if rng.random() < 0.1 else data


def check_round_trip(folder, seed):
    rng = random.Random(seed)
    table = random_table(rng)
    assert columns_of(read(folder, saved_somehow(table, rng))) == table


@pytest.mark.parametrize("seed", range(250))
def test_any_mix_of_ordinary_forms_gives_the_table_back(tmp_path, seed):
    check_round_trip(tmp_path, seed)


def whole_file(rng):
    table, kind = random_table(rng), rng.randrange(7)
    if kind == 0:
        file = io.BytesIO()
        pl.DataFrame(table).write_parquet(file)
        return file.getvalue()
    if kind == 1:
        return "\n".join(json.dumps(row, default=str) for row in pl.DataFrame(table).to_dicts()).encode()
    if kind == 2:
        header = "@relation r\n@attribute amount real\n@attribute label {yes,'n\\'o'}\n"
        header += "@attribute day date yyyy-MM-dd\n"
        return f"{header}@data\n{rng.choice(['1.5,yes,2024-01-31', '{0 2,1 yes}'])}\n".encode()
    return saved_somehow(table, rng)


def damaged(data, rng):
    data = bytearray(data)
    pieces = [b"", b"", b'"', b"'", b"\\", b"\n", b"\r", b",", b";", b" ", b"\0", b"\xff", b"{", b"}", b"%", b"9" * 30]
    for _ in range(rng.randrange(1, 6)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 5, 40, len(data)])] = rng.choice([*pieces, rng.randbytes(1)])
    return bytes(data)


COLUMNS = (Column("amount", "number"), Column("day", "date"), Column("label", "category", ("no", "yes")))


def check_damage(folder, seed):
    rng = random.Random(seed)
    data = damaged(whole_file(rng), rng)
    with contextlib.suppress(InputError):
        table = read(folder, data)
        assert f"{table.frame.height:,} row" in table.notes[0]
    with contextlib.suppress(InputError):
        table = read_new(folder, data, *COLUMNS)
        assert table.frame.height == table.written.height


@pytest.mark.parametrize("seed", range(250))
def test_a_damaged_file_is_read_or_refused(tmp_path, seed):
    check_damage(tmp_path, seed)
