"""The parts of an exported module that are the same for every tree. Its readers follow `conform`."""

HEADING = '''
"""A decision tree of {size}, exported by gainwood. It needs only the standard library.

A row is a dict with a value for each name in COLUMNS. None and NaN are blanks, and a level that
training never met counts as a blank. Numbers and ISO dates may be given as text.
"""'''.lstrip()

CLASSIFYING = '''
def predict(row):
    """The class of one row."""
    return LEAVES[leaf(row)][0]


def predict_proba(row):
    """The probability of each class, in the order of CLASSES."""
    return list(LEAVES[leaf(row)][1])
'''

REGRESSING = '''
def predict(row):
    """The predicted number for one row."""
    return LEAVES[leaf(row)]
'''

LEAF_HEADING = '''
def leaf(row):
    """The number of the leaf that the row reaches."""
'''

BLENDING = '''
def predict(row):
    """The likeliest class or, with COSTS, the cheapest. Of classes that all but tie, the first."""
    merits = predict_proba(row)
    if COSTS:
        merits = [-sum(p * cost for p, cost in zip(merits, costs)) for costs in zip(*COSTS)]
    best = 0
    for position, merit in enumerate(merits):
        if merit - merits[best] > {tolerance}:
            best = position
    return CLASSES[best]


def predict_proba(row):
    """The probability of each class, in the order of CLASSES. A blank takes every branch in part."""
    values = {{name: _read(row, name) for name in COLUMNS}}
    total = [0.0] * len(CLASSES)
    waiting = [(0, 1.0)]
    while waiting:
        node, share = waiting.pop()
        if node in LEAVES:
            total = [so_far + share * p for so_far, p in zip(total, LEAVES[node])]
            continue
        name, child_of, shares, _ = SPLITS[node]
        if values[name] is None:
            waiting += [(child, share * shares[child]) for child in reversed(shares)]
        else:
            waiting.append((child_of(values[name]), share))
    return total


def leaf(row):
    """The number of the leaf that the row reaches when a blank takes the largest branch."""
    values = {{name: _read(row, name) for name in COLUMNS}}
    node = 0
    while node in SPLITS:
        name, child_of, _, largest = SPLITS[node]
        node = largest if values[name] is None else child_of(values[name])
    return node
'''

READING = '''
def _read(row, name):
    """The row's value in the type that the column had in training, or None for a blank."""
    if name not in row:
        raise KeyError(f"The row lacks {name!r}, which the tree needs. Give None for a blank.")
    value = row[name]
    if type(value).__name__ == "datetime64":  # NumPy's
        value = value.astype("datetime64[us]").item()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    try:
        value = COLUMNS[name](value)
    except (TypeError, ValueError):
        raise ValueError(f"Column {name!r} cannot hold {value!r}.") from None
    return value if value == value else None
'''

READERS = {
    "_number": """
def _number(value):
    return None if isinstance(value, str) and not value.strip() else float(value)
""",
    "_whole": '''
def _whole(value):
    """Keeps the digits that a float would round."""
    text = str(value).strip()
    return int(text) if text.lstrip("+-").isdigit() else float(value) if text else None
''',
    "_date": """
def _date(value):
    moment = _datetime(value)
    return moment and moment.date()
""",
    "_datetime": '''
def _datetime(value):
    """To the microsecond, and in UTC if it has a time zone."""
    text = str(value).strip()
    if not text:
        return None
    moment = datetime.datetime.fromisoformat(text)
    return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
''',
    "_levels": '''
def _levels(levels, other_spellings=()):
    """A reader of these levels. A number, boolean or date also matches its spelling as text."""

    def spelled(value):
        text = str(value)
        if text.lower() in ("true", "false"):
            return text.lower()
        return text.removesuffix(" 00:00:00" if hasattr(value, "hour") else ".0")

    known = {level: level for level in levels}
    known.update(other_spellings)
    by_spelling = {(isinstance(each, str), spelled(each)): level for each, level in known.items()}

    def read(value):
        if value in known:
            return known[value]
        return by_spelling.get((not isinstance(value, str), spelled(value)))

    return read
''',
}
