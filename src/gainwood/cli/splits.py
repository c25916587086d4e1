"""`gainwood splits`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import gainwood
from gainwood.cli import common
from gainwood.cli.common import AsJson, DataPath, Output, Target, as_json, emit, note, takes
from gainwood.errors import InputError

if TYPE_CHECKING:
    from gainwood.present.working.splits import SplitRanking
    from gainwood.present.working.steps import Steps

AsMarkdown = Annotated[bool, Option("--markdown", help="Print Markdown, with formulas.")]
Where = Annotated[
    list[str] | None,
    Option(
        "--where",
        "-w",
        metavar="CONDITION",
        help="Use only these rows: 'age <= 30 and plan = basic'. May be repeated.",
        show_default=False,
    ),
]
OneColumn = Annotated[
    str | None, Option("--column", "-c", metavar="COLUMN", help="Show one column, with the gain at each threshold.")
]
Method = Annotated[
    str | None, Option(metavar="METHOD", help="id3 (the default), c45, cart or auto.", show_default=False)
]


@takes(common.SEARCH | {"method": Method}, common.COLUMNS, common.READING)
def splits(
    data: DataPath,
    target: Target,
    where: Where = None,
    column: OneColumn = None,
    json: AsJson = False,
    markdown: AsMarkdown = False,
    output: Output = None,
    **options: Any,
) -> None:
    """Rank every column's best split, beside the gain that chance gives.

    For example: gainwood splits weather.csv --target play --where 'outlook = sunny'
    """
    check_form(json, markdown)
    ranking = gainwood.splits(data, target, where=where or None, column=column, **options)
    report(ranking, json, markdown, output, data)


def check_form(json: bool, markdown: bool) -> None:
    if json and markdown:
        raise InputError("Choose one of --json and --markdown.")


def report(working: "SplitRanking | Steps", json: bool, markdown: bool, output: str | None, data: str) -> None:
    note(*working.notes)
    markdown = markdown or (output or "").lower().endswith(".md")
    json = json or (output or "").lower().endswith(".json")
    emit(as_json(working.to_dict()) if json else working.to_markdown() if markdown else working, output, [data])
