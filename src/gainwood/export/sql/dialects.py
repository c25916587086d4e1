"""What sets each engine apart. In a template, {} stands for SQL that SQLGlot has already quoted."""

import math
from dataclasses import dataclass
from typing import Literal

from gainwood.errors import unknown


@dataclass(frozen=True)
class Dialect:
    #: As SQLGlot knows it.
    name: str
    title: str

    #: A double from its digits. It must not be taken for a decimal, which a float column would narrow.
    double: str = "{}e0"
    #: None where no column can hold one.
    infinity: str | None = "CAST('{}inf' AS DOUBLE)"
    #: True of what is not a number; None where no numeric column can hold such a thing.
    is_nan: str | None = "ISNAN({})"
    has_booleans: bool = True
    #: One character by its {code} point, or by its {utf8} bytes in hexadecimal.
    character: str = "CHR({code})"
    #: Joins pieces of text; None for CONCAT().
    concatenation: str | None = " || "

    # A column of each kind, made fit to compare, and the literals that it is compared with.
    threshold: str = "{}"
    float_level_column: str = "{}"
    text_column: str = "{}"
    #: What `text_column` appends to a value.
    text_suffix: str = ""
    date_column: str = "CAST({} AS DATE)"
    date: str = "DATE '{}'"
    datetime_column: str = "{}"
    datetime: str = "TIMESTAMP '{}'"
    #: Around an expression whose literals would otherwise make it a decimal.
    double_result: str = "{}"

    #: How the best class is found among blended ones: by steps in WITH, by nested selects, or by `fold`.
    scan: Literal["with", "nested", "fold"] = "with"
    #: Keeps the planner from pasting each step into the next, which doubles the work with every class.
    step_fence: str = ""
    fold: str = ""

    # Documented limits.
    ignores_name_case: bool = True
    #: What the name of a result may not hold, as a regular expression. The default matches nothing.
    unfit_in_alias: str = "(?!)"
    longest_name: float = math.inf
    longest_query: float = math.inf
    most_terms: float = math.inf
    most_blended_classes: float = math.inf
    smallest_double: float = 0.0


# SQLite's date functions round to milliseconds, so the fraction of a second is cut off and put back as text.
_SQLITE_ZONE = "LTRIM(SUBSTR({0}, 20), '.0123456789')"
_SQLITE_DATETIME = (
    f"DATETIME(SUBSTR({{0}}, 1, 19) || {_SQLITE_ZONE}) || SUBSTR(REPLACE(SUBSTR({{0}}, 20), {_SQLITE_ZONE}, ''), 1, 7)"
)

_ALL = (
    Dialect(
        "duckdb",
        "DuckDB",
        float_level_column="CAST({} AS DOUBLE)",
        datetime_column="EPOCH_US({})",
        datetime="EPOCH_US(TIMESTAMP '{}')",
        most_blended_classes=300,
    ),
    Dialect(
        "sqlite",
        "SQLite",
        double="{}",
        infinity="{}9e999",
        has_booleans=False,
        character="CHAR({code})",
        # An imported CSV file leaves numbers as text. Against a CAST, text that spells a number counts as
        # one, and other text, such as '' or 'NA', sorts above infinity as NaN does elsewhere.
        threshold="CAST({} AS NUMERIC)",
        is_nan="{} > CAST(9e999 AS NUMERIC)",
        date_column="DATE({})",
        date="'{}'",
        datetime_column=_SQLITE_DATETIME,
        datetime="'{}'",
        step_fence=" LIMIT 1 OFFSET 0",
        longest_query=1_000_000_000,
        most_blended_classes=300,
    ),
    Dialect(
        "postgres",
        "PostgreSQL",
        double="{}",
        infinity="CAST('{}inf' AS DOUBLE PRECISION)",
        is_nan="{} = 'NaN'::FLOAT8",
        float_level_column="CAST({} AS DOUBLE PRECISION)",
        # A literal without a type takes the column's, so no session time zone comes into it.
        datetime="'{}+00'",
        double_result="CAST({} AS DOUBLE PRECISION)",
        step_fence=" OFFSET 0",
        ignores_name_case=False,
        most_blended_classes=100,  # planning the steps takes minutes not far beyond
    ),
    Dialect(
        "mysql",
        "MySQL",
        infinity=None,
        is_nan=None,
        has_booleans=False,
        character="_utf8mb4 X'{utf8}'",
        concatenation=None,
        # Bytes, because the default collations ignore case, accents or trailing spaces.
        text_column="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
        step_fence=" LIMIT 1",
        unfit_in_alias=r"[\U00010000-\U0010ffff]| \Z",
        longest_name=64,
        longest_query=64 * 2**20,
        most_blended_classes=60,
    ),
    Dialect(
        "tsql",
        "SQL Server",
        infinity=None,
        is_nan=None,
        has_booleans=False,
        character="NCHAR({code})",
        concatenation=" + ",
        # Even a binary collation ignores trailing spaces, unless something follows them.
        text_column="(CAST({} AS NVARCHAR(MAX)) + N'|') COLLATE Latin1_General_100_BIN2",
        text_suffix="|",
        date="CAST('{}' AS DATE)",
        datetime_column="CAST({} AS DATETIMEOFFSET(6))",
        datetime="CAST('{} +00:00' AS DATETIMEOFFSET(6))",
        scan="nested",
        longest_name=128,
        longest_query=65_536 * 4096 // 2,
        most_terms=65_535,
        most_blended_classes=30,
        smallest_double=2.23e-308,
    ),
    Dialect(
        "bigquery",
        "BigQuery",
        double="{}",
        infinity="CAST('{}inf' AS FLOAT64)",
        is_nan="IS_NAN({})",
        datetime_column="CAST({} AS TIMESTAMP)",
        datetime="TIMESTAMP '{}+00'",
        scan="nested",
        unfit_in_alias=r'[!"$()*,./;?@\[\\\]^`{}~]',
        longest_name=300,
        longest_query=2**20,
    ),
    Dialect(
        "snowflake",
        "Snowflake",
        double="'{}'::DOUBLE",
        is_nan="{} = 'NaN'::DOUBLE",
        datetime_column="DATE_PART(EPOCH_MICROSECOND, {})",
        datetime="DATE_PART(EPOCH_MICROSECOND, '{}'::TIMESTAMP_NTZ)",
        scan="fold",
        fold=(
            "REDUCE(ARRAY_CONSTRUCT({merits}), -2::DOUBLE, "
            "(best DOUBLE, merit DOUBLE) -> IFF(merit - best > {tolerance}, merit, best))"
        ),
        ignores_name_case=False,
        longest_name=255,
    ),
    Dialect(
        "spark",
        "Spark",
        character="CAST(X'{utf8}' AS STRING)",
        datetime="'{}Z'",
        scan="fold",
        fold="AGGREGATE(ARRAY({merits}), -2e0, (best, merit) -> IF(merit - best > {tolerance}, merit, best))",
    ),
)
DIALECTS = {each.name: each for each in _ALL}
_OTHER_NAMES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql", "sqlite3": "sqlite"}


def dialect_named(name: str) -> Dialect:
    key = str(name).lower().replace(" ", "").replace("-", "")
    if found := DIALECTS.get(_OTHER_NAMES.get(key, key)):
        return found
    raise unknown("SQL dialect", name, DIALECTS)
