"""C4.5 as its specification words it, with gainwood's departures: slow, recursive, and sharing no code.

A table is a dict of lists with None for a blank. `levels` declares the nominal columns and the target.
Rows are pairs of a position and a weight.
"""

import itertools
import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

EPSILON = 1e-6


def near(a, b):
    return abs(a - b) < EPSILON


def above(a, b):
    return a - b > EPSILON


def at_least(a, b):
    return b - a < EPSILON or a >= b


def first_best(values):
    """The position of the item that holds the record at the end, or None."""
    best, record = None, 0
    for at, value in enumerate(values):
        if above(value, record):
            best, record = at, value
    return best


def phi(x):
    return 0 if x < EPSILON else x * math.log2(x)


def information(weights):
    return phi(sum(weights)) - sum(map(phi, weights))


def total(rows):
    return sum(weight for _, weight in rows)


def errors(counts):
    return sum(counts) - counts[first_best(counts) or 0]


def extra_errors(n, e, confidence):
    if e < 1:
        b = n * (1 - confidence ** (1 / n))
        return b + e * (extra_errors(n, 1, confidence) - b)
    if e + 0.5 >= n:
        return max(n - e, 0)
    p, z = (e + 0.5) / n, NormalDist().inv_cdf(1 - confidence)
    return n * (p + z * z / (2 * n) + z * math.sqrt(p / n - p * p / n + z * z / (4 * n * n))) / (1 + z * z / n) - e


@dataclass
class Node:
    counts: list
    column: str | None = None
    threshold: float | None = None
    children: list = field(default_factory=list)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] if self.children else [self]

    def make_leaf(self):
        self.column, self.threshold, self.children = None, None, []


class C45:
    def __init__(self, table, target, levels, weights=None, min_leaf=2, confidence=0.25, prune=True):
        self.table, self.levels, self.least, self.confidence = table, levels, min_leaf, confidence
        self.labels, self.classes = table[target], levels[target]
        self.features = [name for name in table if name != target]
        self.n_raised = 0
        weights = weights or [1.0] * len(self.labels)
        rows = [(at, weight) for at, weight in enumerate(weights) if self.labels[at] is not None]
        self.root = self.grow(rows)
        self.collapse(self.root)
        if prune:
            self.prune(self.root, rows)

    def counts(self, rows):
        return [total([row for row in rows if self.labels[row[0]] == each]) for each in self.classes]

    def known(self, name, rows):
        return [row for row in rows if self.table[name][row[0]] is not None]

    def gain(self, branches, whole):
        known = list(itertools.chain(*branches))
        fall = information(self.counts(known)) - sum(information(self.counts(each)) for each in branches)
        d = total(known) / whole * fall
        return 0 if near(d, 0) else d / total(known)

    def ratio(self, gain, branches, whole):
        sizes = list(map(total, branches))
        s = phi(whole) - sum(map(phi, sizes)) - phi(whole - sum(sizes))
        return 0 if near(s, 0) else gain / (s / whole)

    def candidate(self, name, rows):
        """The gain, the ratio and the threshold, or None."""
        values, known, whole = self.table[name], self.known(name, rows), total(rows)
        if name in self.levels:
            branches = [[row for row in known if values[row[0]] == level] for level in self.levels[name]]
            if sum(at_least(total(each), self.least) for each in branches) < 2:
                return None
            gain = self.gain(branches, whole)
            return gain, self.ratio(gain, branches, whole), None
        m = 0.1 * total(known) / len(self.classes)
        m = self.least if at_least(self.least, m) else 25 if above(m, 25) else m
        if above(2 * m, len(known)):
            return None
        known.sort(key=lambda row: values[row[0]])
        ordered, everywhere = [values[at] for at, _ in known], [each for each in values if each is not None]
        scale = min(1, 1000 * (max(everywhere) - min(everywhere)))
        cuts = [
            cut
            for cut in range(1, len(known))
            if ordered[cut - 1] + 1e-5 * scale < ordered[cut]
            and at_least(total(known[:cut]), m)
            and at_least(total(known[cut:]), m)
        ]
        gains = [self.gain([known[:cut], known[cut:]], whole) for cut in cuts]
        if (best := first_best(gains)) is None:
            return None
        gain, cut = gains[best] - math.log2(len(cuts)) / whole, cuts[best]
        if at_least(0, gain):
            return None
        middle = (ordered[cut - 1] + ordered[cut]) / 2
        middle = ordered[cut - 1] if middle == ordered[cut] else middle
        threshold = max(each for each in everywhere if each <= middle or each - middle < EPSILON * scale)
        return gain, self.ratio(gain, [known[:cut], known[cut:]], whole), threshold

    def grow(self, rows):
        node = Node(self.counts(rows))
        if above(2 * self.least, total(rows)) or near(errors(node.counts), 0):
            return node
        found = {name: each for name in self.features if (each := self.candidate(name, rows))}
        many = [
            name
            for name in self.features
            if name in self.levels and not above(0.3 * len(self.labels), len(self.levels[name]))
        ]
        counted = [each[0] for name, each in found.items() if name not in many or many == self.features]
        if not counted:
            return node
        kept = [name for name, each in found.items() if each[0] >= sum(counted) / len(counted) - 0.001]
        if (best := first_best([found[name][1] for name in kept])) is not None:
            node.column, node.threshold = kept[best], found[kept[best]][2]
            node.children = [self.grow(each) for each in self.passed_down(node, rows)]
        return node

    def branch(self, node, value):
        return self.levels[node.column].index(value) if node.threshold is None else int(value > node.threshold)

    def passed_down(self, node, rows):
        values, known = self.table[node.column], self.known(node.column, rows)
        branches = [[] for _ in self.levels.get(node.column, range(2))]
        for row in known:
            branches[self.branch(node, values[row[0]])].append(row)
        for each in branches:
            share = 1 / len(branches) if near(total(known), 0) else total(each) / total(known)
            each += [(at, weight * share) for at, weight in rows if values[at] is None and above(share, 0)]
        return branches

    def collapse(self, node):
        if sum(errors(leaf.counts) for leaf in node.leaves()) >= errors(node.counts) - 0.001:
            node.make_leaf()
        for child in node.children:
            self.collapse(child)

    def estimate(self, counts):
        n, e = sum(counts), errors(counts)
        return 0 if near(n, 0) else e + extra_errors(n, e, self.confidence)

    def trial(self, node, rows):
        if not node.children:
            return self.estimate(self.counts(rows))
        return sum(map(self.trial, node.children, self.passed_down(node, rows)))

    def prune(self, node, rows):
        node.counts = self.counts(rows)
        if not node.children:
            return
        heaviest, record = None, 0
        for child, its_rows in zip(node.children, self.passed_down(node, rows), strict=True):
            self.prune(child, its_rows)
            if at_least(sum(child.counts), record):
                heaviest, record = child, sum(child.counts)
        as_tree = sum(self.estimate(leaf.counts) for leaf in node.leaves())
        as_leaf, raised = self.estimate(node.counts), self.trial(heaviest, rows)
        if at_least(as_tree + 0.1, as_leaf) and at_least(raised + 0.1, as_leaf):
            node.make_leaf()
        elif at_least(as_tree + 0.1, raised):
            node.column, node.threshold, node.children = (heaviest.column, heaviest.threshold, heaviest.children)
            self.n_raised += 1
            self.prune(node, rows)

    def probabilities(self, row, node=None):
        node = node or self.root
        own = [count / sum(node.counts) for count in node.counts]
        if not node.children:
            return own
        if row[node.column] is not None:
            child = node.children[self.branch(node, row[node.column])]
            return own if near(sum(child.counts), 0) else self.probabilities(row, child)
        parts = [
            [sum(child.counts) / sum(node.counts) * each for each in self.probabilities(row, child)]
            for child in node.children
            if not near(sum(child.counts), 0)
        ]
        return list(map(sum, zip(*parts, strict=True)))

    def label(self, row):
        return self.classes[first_best(self.probabilities(row)) or 0]


def seeded_table(seed):
    """A table, its declared levels, and options. Few values and much noise make ties and raising common."""
    random = np.random.default_rng(seed)
    n_rows, n_classes = int(random.choice([15, 40, 90, 150])), int(random.integers(2, 5))
    levels = {"kind": list("abcd"), "flag": ["no", "yes"], "many": [f"m{at}" for at in range(12)]}
    table = {
        "tied": random.integers(6, size=n_rows) * 1.0,
        "kind": random.choice(levels["kind"][: 3 + seed % 2], n_rows),
        "real": random.normal(size=n_rows).round(1),
        "flag": random.choice(levels["flag"], n_rows, p=[0.25, 0.75]),
        "many": random.choice(levels["many"], n_rows),
        "close": random.integers(3, size=n_rows) + random.integers(4, size=n_rows) * 7e-6,
    }
    signal = table["real"] * (table["flag"] == "yes") + (table["kind"] == "b") + table["tied"] / 4 + table["close"] / 3
    ranks = (signal + random.normal(size=n_rows) * 0.7).argsort().argsort()
    levels["y"] = [f"class {at}" for at in range(n_classes + (seed % 5 == 0))]
    table["y"] = np.array(levels["y"])[ranks * n_classes // n_rows]
    table = {name: values.tolist() for name, values in table.items()}
    for name in random.choice(list(table), random.integers(5), replace=False):
        table[name] = [None if random.random() < 0.2 else value for value in table[name]]
    options = {"min_leaf": int(random.choice([1, 2, 2, 5])), "confidence": float(random.choice([0.05, 0.25, 0.5]))}
    weights = random.choice([0.3, 1.0, 1.7, 4.0], n_rows).tolist() if seed % 3 == 0 else None
    return table, levels, options | {"weights": weights}
