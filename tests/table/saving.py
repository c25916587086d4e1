"""Small files for the reading tests."""

import csv
import io

import xlsxwriter

from gainwood.table.files import read_for_model, read_for_training
from gainwood.table.schema import Reading


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(folder, content, *, categorical=(), ignore=(), **reading):
    path = saved(folder, content)
    return read_for_training(path, Reading(**reading), categorical=categorical, ignore=ignore)


def read_new(folder, content, *columns, trained=None, **reading):
    return read_for_model(saved(folder, content), Reading(**reading), columns, trained)


def columns_of(table):
    return table.frame.to_dict(as_series=False)


def as_text(rows, separator=",", end="\n", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=end, **options).writerows(rows)
    return file.getvalue()


def as_workbook(hidden=(), **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()
