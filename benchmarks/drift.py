"""How often `check` raises a false alarm on random halves of the suite, and catches a real change."""

import json
from collections import Counter

import numpy as np
import polars as pl

import gainwood as gw
from benchmarks import timing

MOST_FALSE_ALARMS = 0.05


def shifted(model: gw.Model, new: pl.DataFrame) -> pl.DataFrame | None:
    """The root's column, moved by a standard deviation toward the root's smaller branch."""
    root = model.tree.root
    if root.column is None or not new[root.column].dtype.is_numeric():
        return None
    sign = 1 if root.children[0].rows > root.children[1].rows else -1
    return new.with_columns(pl.col(root.column) + sign * pl.col(root.column).std())


def blanked(model: gw.Model, new: pl.DataFrame) -> pl.DataFrame | None:
    """The column that the tree leans on least."""
    used = [name for name, share in model.importance().items() if share]
    return new.with_columns(pl.lit(None, new[used[-1]].dtype).alias(used[-1])) if used else None


def flipped(model: gw.Model, new: pl.DataFrame) -> pl.DataFrame | None:
    """In the largest leaf, each class becomes the next; a number moves by a standard deviation."""
    leaves, name = model.apply(new), model.tree.target.name
    inside, classes = pl.Series(leaves == np.bincount(leaves).argmax()), list(model.tree.classes)
    y = pl.col(name)
    other = y.replace(classes, [*classes[1:], classes[0]]) if classes else y + y.std()
    return new.with_columns(pl.when(inside).then(other).otherwise(y).alias(name))


FAULTS = {"shifted root": shifted, "blanked column": blanked, "flipped leaf": flipped}


def main() -> None:
    parser = timing.options(__doc__, scale=False, repeats=False)
    parser.add_argument("--halves", type=int, default=10, help="random halves per table")
    parser.add_argument("--method", default="auto")
    given, suite = parser.parse_args(), timing.SHARED / "suite"
    lines, totals = [], Counter[tuple[str, bool]]()
    for name, about in json.loads((suite / "index.json").read_text()).items():
        if given.method == "c45" and about["task"] == "regression":
            continue
        table, tried, kinds = pl.read_parquet(suite / f"{name}.parquet"), Counter[tuple[str, bool]](), set()
        for seed in range(given.halves):
            rows = table[np.random.default_rng(seed).permutation(table.height)]
            first, second = rows[: rows.height // 2], rows[rows.height // 2 :]
            model = gw.fit(first, about["target"], task=about["task"], method=given.method, audit=False)
            changes = model.check(second).changes
            tried["false alarms", bool(changes)] += 1
            kinds |= {each.kind for each in changes}
            for fault, spoil in FAULTS.items():
                if (spoiled := spoil(model, second)) is not None:
                    tried[fault, not model.check(spoiled).ok] += 1
        totals += tried
        lines.append([name, *_cells(tried), ", ".join(sorted(kinds))])
    timing.print_table(
        ["table", "false alarms", *FAULTS, "kinds of false alarm"], [*lines, ["all", *_cells(totals), ""]]
    )
    rate = totals["false alarms", True] / (len(lines) * given.halves)
    verdict = "met" if rate <= MOST_FALSE_ALARMS else "MISSED"
    print(f"False alarms: {rate:.1%} (target at most {MOST_FALSE_ALARMS:.0%}: {verdict})")


def _cells(tried: Counter[tuple[str, bool]]) -> list[str]:
    return [f"{tried[each, True]}/{tried[each, True] + tried[each, False]}" for each in ("false alarms", *FAULTS)]


if __name__ == "__main__":
    main()
