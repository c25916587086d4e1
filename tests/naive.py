"""Slow, obvious twins of the grower, and seeded tables full of repeats to try them on."""

import itertools
import math

import numpy as np

import gainwood as gw


def fit(table, target, **options):
    return gw.fit(table, target, **{"validate": False, "audit": False} | options)


def random_table(seed, n_classes, n_rows=80, blanks=True):
    """Columns as lists with None for a blank, a target, and weights for odd seeds. 0 classes is regression."""
    random = np.random.default_rng(seed)
    columns = {
        "tied": random.integers(5, size=n_rows).tolist(),
        "real": random.normal(size=n_rows).tolist(),
        "kind": random.choice(list("abcdef"), size=n_rows).tolist(),
        "rounded": random.normal(size=n_rows).round(1).tolist(),
        "flag": (random.random(n_rows) < 0.4).tolist(),
    }
    signal = np.array(columns["real"]) + np.isin(columns["kind"], ["a", "d"]) + random.normal(size=n_rows)
    y = signal.round(1) if not n_classes else signal.argsort().argsort() * n_classes // n_rows
    for name in random.choice(list(columns), size=3 * blanks, replace=False):
        columns[name] = [None if random.random() < 0.2 else value for value in columns[name]]
    return columns, y, random.choice([0.5, 1.0, 1.7, 3.0], size=n_rows) if seed % 2 else None


def cost(y, weights, criterion):
    total = weights.sum()
    if criterion == "squared_error":
        return (weights * (y - np.average(y, weights=weights)) ** 2).sum()
    shares = [weights[y == each].sum() / total for each in set(y.tolist())]
    return total * sum(share * (1 - share if criterion == "gini" else -math.log2(share)) for share in shares)


def score(parts, y, weights, criterion):
    """The gain, or the gain ratio, of parting some rows into `parts`."""
    rows = np.concatenate(parts)
    gain = cost(y[rows], weights[rows], criterion) - sum(cost(y[part], weights[part], criterion) for part in parts)
    shares = [weights[part].sum() / weights[rows].sum() for part in parts]
    information = -sum(share * math.log2(share) for share in shares) if criterion == "gain_ratio" else 1
    return gain / weights[rows].sum() / information


def every_split(values, rows, multiway):
    """Every way that one column can part the rows, thresholds in ascending order."""
    filled = sorted({values[row] for row in rows} - {None})
    groups = [[row for row in rows if values[row] == value] for value in filled]
    blanks = [row for row in rows if values[row] is None]
    if filled and isinstance(filled[0], str | bool):
        groups += [blanks] * bool(blanks)
        if multiway:
            yield groups
        for sides in () if multiway else itertools.product((0, 1), repeat=len(groups)):
            yield [
                [row for group, at in zip(groups, sides, strict=True) if at == side for row in group] for side in (0, 1)
            ]
        return
    for cut in range(1, len(groups) + 1):
        left, right = (list(itertools.chain(*each)) for each in (groups[:cut], groups[cut:]))
        yield [left, right + blanks]
        yield [left + blanks, right]


def best_scores(columns, rows, y, weights, criterion, multiway, min_leaf):
    """Per column, the best score of any split that leaves enough rows in each branch."""
    return {
        name: max(
            (
                score(parts, y, weights, criterion)
                for parts in every_split(values, rows, multiway)
                if len(parts) > 1 and min(map(len, parts)) >= min_leaf
            ),
            default=-math.inf,
        )
        for name, values in columns.items()
    }


def rows_by_node(model, table):
    """The rows that pass through each node, by prediction."""
    rows = {number: [] for number in range(model.tree.n_nodes)}
    for row, leaf in enumerate(model.apply(table)):
        node = model.tree.node(leaf)
        while node:
            rows[node.number].append(row)
            node = node.parent
    return rows


def assert_same_tree(one, other):
    for name in ("n_children", "column", "threshold", "blank", "rows", "stats", "value", "level_code", "level_branch"):
        np.testing.assert_array_equal(getattr(one.nodes, name), getattr(other.nodes, name), err_msg=name)
