"""Turning columns into sorted lists. NumPy sorts packed keys; these kernels pack and unpack them."""

import numpy as np
from numpy import uint64

from gainwood.kernels.compile import int64, kernel
from gainwood.kernels.layout import BLANK, FLAG_BITS, NEW_VALUE

BLANK_ORDINAL = np.iinfo(np.int64).max
_MAGNITUDE, _INFINITY = 2**63 - 1, 0x7FF << 52


@kernel
def count_into_list(values: np.ndarray, counts: np.ndarray, out: np.ndarray) -> bool:
    """Fills the list by counting, if the values are whole and span less than `counts` does."""
    low, high = np.inf, -np.inf
    for value in values:
        if value == value:
            low, high = min(low, value), max(high, value)
            if value != np.floor(value) or not high - low < len(counts) - 2:
                return False
    n_cells = int64(high - low) + 2 if low <= high else 1
    for cell in range(n_cells):
        counts[cell] = 0
    for value in values:
        counts[uint64(int64(value - low) if value == value else n_cells - 1)] += 1
    start = 0
    for cell in range(n_cells):
        counts[cell], start = start, start + counts[cell]
    for row in range(len(values)):
        value = values[row]
        place = uint64(int64(value - low) if value == value else n_cells - 1)
        out[uint64(counts[place])] = row << FLAG_BITS | (0 if value == value else BLANK)
        counts[place] += 1
    start = 0
    for cell in range(n_cells):
        if counts[cell] > start:
            out[start] |= NEW_VALUE
        start = counts[cell]
    return True


@kernel
def pack_keys(bits: np.ndarray, whole: bool, row_bits: int, keys: np.ndarray) -> bool:
    """Each key is the leading bits of a value's rank order, then its row. True if no bit of a value was lost.

    `bits` holds float64 patterns, or int64 values if `whole`. Afterwards it holds integers in the values' order.
    """
    low, high, used = BLANK_ORDINAL, -BLANK_ORDINAL, 0
    for row in range(len(bits)):
        pattern = bits[row]
        magnitude = pattern & _MAGNITUDE
        blank = (pattern < 0) & (magnitude == 0) if whole else magnitude > _INFINITY
        ordinal = pattern - 1 if whole else (-magnitude if pattern < 0 else magnitude)
        bits[row] = BLANK_ORDINAL if blank else ordinal
        low, high = (min(low, BLANK_ORDINAL if blank else ordinal), max(high, -BLANK_ORDINAL if blank else ordinal))
        used |= 0 if blank else ordinal
    blank_key, span, dropped = ~uint64(0) >> uint64(row_bits), uint64(high) - uint64(low), uint64(0)
    while span >> dropped >= blank_key:
        dropped += uint64(1)
    for row in range(len(bits)):
        key = blank_key if bits[row] == BLANK_ORDINAL else (uint64(bits[row]) - uint64(low)) >> dropped
        keys[row] = key << uint64(row_bits) | uint64(row)
    return used & ((1 << int64(dropped)) - 1) == 0


@kernel
def unpack_keys(keys: np.ndarray, ordinals: np.ndarray, exact: bool, row_bits: int, out: np.ndarray) -> bool:
    """Fills the list from sorted keys. False if too many are out of order for want of their lost bits."""
    shift = uint64(row_bits)
    mask, blank_key = (uint64(1) << shift) - uint64(1), ~uint64(0) >> shift
    before = ~keys[0]
    for at in range(len(keys)):
        key = keys[at]
        flags = (NEW_VALUE if key >> shift != before >> shift else 0) | (BLANK if key >> shift == blank_key else 0)
        out[at] = int64(key & mask) << FLAG_BITS | flags
        before = key
    if exact:
        return True
    moves_left = 4 * len(out)
    for at in range(1, len(out)):
        if out[at] & (NEW_VALUE | BLANK):
            continue
        entry, place = int64(out[at]), at
        ordinal = ordinals[uint64(entry >> FLAG_BITS)]
        while place and ordinals[uint64(out[place - 1] >> FLAG_BITS)] > ordinal:
            out[place] = out[place - 1]
            place -= 1
        same = place > 0 and ordinals[uint64(out[place - 1] >> FLAG_BITS)] == ordinal
        out[place] = entry | (0 if same else NEW_VALUE)
        moves_left -= at - place
        if moves_left < 0:
            return False
    return True


@kernel
def add_flags(entries: np.ndarray, flags: np.ndarray) -> None:
    """Each entry gets the flags of its row."""
    for at in range(len(entries)):
        entries[at] |= flags[uint64(entries[at] >> FLAG_BITS)]
