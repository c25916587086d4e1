"""`gainwood export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from gainwood.atomic import refuse_overwrite
from gainwood.cli import common
from gainwood.cli.common import ModelPath, Output, as_json, emit, load_model, note, takes
from gainwood.errors import InputError, unknown
from gainwood.text import plain

if TYPE_CHECKING:
    from gainwood.export.verify.engines import Engine
    from gainwood.model import Model

FORMATS = ("sql", "python", "onnx", "dot")
_BY_EXTENSION = {".sql": "sql", ".py": "python", ".onnx": "onnx", ".dot": "dot", ".gv": "dot"}
_DIALECTS = "duckdb (the default), sqlite, postgres, mysql, tsql, bigquery, snowflake or spark."


@takes(common.READING)
def export(
    model: ModelPath,
    form: Annotated[
        str | None,
        Option("--as", metavar="FORMAT", help="sql, python, onnx or dot. By default, as the file's extension."),
    ] = None,
    output: Output = None,
    dialect: Annotated[str | None, Option(metavar="NAME", help=f"SQL: {_DIALECTS}")] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="SQL: a SELECT over this table instead of an expression.")
    ] = None,
    rename: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="SQL: a column's name in the database. May be repeated.")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="SQL: each class's probability instead of the prediction.")
    ] = False,
    probability_of: Annotated[
        str | None, Option(metavar="CLASS", help="SQL: this class's probability instead of the prediction.")
    ] = None,
    leaf: Annotated[bool, Option("--leaf", help="SQL: the leaf's number instead of the prediction.")] = False,
    verify: Annotated[
        str | None, Option(metavar="DATA", help="Run the export on these rows and made-up ones; exit 1 if it differs.")
    ] = None,
    existing: Annotated[
        str | None, Option(metavar="FILE", help="With --verify: run this earlier export instead of a new one.")
    ] = None,
    json: Annotated[bool, Option("--json", help="With --verify: print the result as JSON.")] = False,
    **reading: Any,
) -> None:
    """Write a model as SQL, Python, ONNX or DOT, and prove that it predicts the same."""
    output = None if output == "-" else output
    form = _format(form, output or existing)
    if probabilities + leaf + (probability_of is not None) > 1:
        raise InputError("Choose one of --probabilities, --probability-of and --leaf.")
    sql = _sql_options(
        form,
        dialect=dialect,
        table=table,
        rename=dict(map(_renaming, rename)) if rename else None,
        output="probabilities" if probabilities else "leaf" if leaf else None,
        probability_of=probability_of,
    )
    if verify is None and (existing or json or reading):
        raise InputError("--existing, --json and the options for reading a table need --verify DATA.")
    if existing and output:
        raise InputError("--existing checks a file and writes none. Leave out --output.")
    if output:
        refuse_overwrite(output, [model, verify])
    loaded = load_model(model)
    engine = None if verify is None else _engine(loaded, form, sql)
    content = _read(existing, form) if existing else _exported(loaded, form, sql)
    printing = not output and not (engine and (existing or json or form == "onnx"))
    if printing and sys.stdout.isatty() and not _fit_for_terminal(content):
        raise InputError("This export holds characters that a terminal would act on. Give --output FILE.")

    if engine:
        from gainwood.export.verify import verify as run_and_compare

        source = loaded.open(verify, **reading)
        verdict = run_and_compare(loaded.tree, content, engine, source)
        if printing and verdict.agrees:  # standard output is taken
            note(*str(verdict).split("\n"))
        else:
            emit(as_json(verdict) if json else verdict)
        if not verdict.agrees:
            raise typer.Exit(1)
    if printing or output:
        emit(content, output)
    if output:
        note(f"Wrote {output}.")


def _format(given: str | None, file: str | None) -> str:
    form = given.lower() if given else _BY_EXTENSION.get(Path(file or "").suffix.lower())
    if form is None:
        raise InputError("Say what to export: --as sql, --as python, --as onnx or --as dot.")
    if form in ("text", "rules", "svg", "html"):
        raise InputError(f"That is a way to see the tree. Use: gainwood show MODEL --as {form}")
    if form not in FORMATS:
        raise unknown("export format", given, FORMATS)
    return form


def _renaming(text: str) -> tuple[str, str]:
    old, equals, new = text.rpartition("=")
    if not equals:
        raise InputError(f"Write --rename as 'NAME IN THE MODEL=NAME IN THE DATABASE', not {text!r}.")
    return old, new


def _sql_options(form: str, **options: Any) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if given and form != "sql":
        raise InputError(f"The options marked SQL in --help are for --as sql, not for --as {form}.")
    return given


def _engine(model: "Model", form: str, sql: dict[str, Any]) -> "Engine":
    if form == "dot":
        raise InputError("DOT is a picture and predicts nothing, so there is nothing to verify.")
    from gainwood.export.verify import engines

    if form == "sql":
        return engines.sql_engine(model.tree, **sql)
    return engines.python_engine(model.tree) if form == "python" else engines.onnx_engine(model.tree)


def _exported(model: "Model", form: str, sql: dict[str, Any]) -> str | bytes:
    if form == "onnx":
        return model.to_onnx().SerializeToString()
    return model.to_sql(**sql) if form == "sql" else model.to_python() if form == "python" else model.to_dot()


def _read(path: str, form: str) -> str | bytes:
    try:
        content = Path(path).expanduser().read_bytes()
        return content if form == "onnx" else content.decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8')}.") from error


def _fit_for_terminal(content: str | bytes) -> bool:
    """SQL has no way to escape a control character in a column's name."""
    return isinstance(content, str) and plain(line := " ".join(content.split("\n")).expandtabs()) == line
