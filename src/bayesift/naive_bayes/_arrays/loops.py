# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The inner loops of the estimators. Callers check every shape; nothing here does."""

from typing import Any

import cython
from cython.cimports.libc.math import log

Doubles: Any = cython.typedef(cython.const[cython.double][::1])
Table: Any = cython.typedef(cython.const[cython.double][:, ::1])
Curves: Any = cython.typedef(cython.const[cython.double][:, :, ::1])
Ints: Any = cython.typedef(cython.const[cython.int][::1])
Starts: Any = cython.typedef(cython.const[cython.longlong][::1])
Keys: Any = cython.typedef(cython.const[cython.ulonglong][::1])
OutDoubles: Any = cython.typedef(cython.double[::1])  # type: ignore
OutTable: Any = cython.typedef(cython.double[:, ::1])  # type: ignore
OutInts: Any = cython.typedef(cython.int[::1])  # type: ignore
OutPositions: Any = cython.typedef(cython.Py_ssize_t[::1])  # type: ignore
OutKeys: Any = cython.typedef(cython.ulonglong[::1])  # type: ignore


def special_values(bits: Keys) -> tuple[bool, bool]:
    """Tells from the bits of some doubles whether any is NaN or infinite, and any has a sign."""
    i: cython.Py_ssize_t
    signs: cython.ulonglong = 0
    carries: cython.ulonglong = 0
    exponent: cython.ulonglong = 0x7FF0000000000000
    step: cython.ulonglong = 0x0010000000000000
    with cython.nogil:  # without a branch, so that the compiler can use vector instructions
        for i in range(len(bits)):
            value: cython.ulonglong = cython.cast(cython.ulonglong, bits[i])
            signs |= value
            carries |= (value & exponent) + step
    return carries >> 63 != 0, signs >> 63 != 0


def add_dense(values: Table, labels: Ints, weights: Doubles, sums: OutTable) -> None:
    """Adds each weighted row to its class's sums."""
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    width: cython.Py_ssize_t = sums.shape[1]
    with cython.nogil:
        for i in range(len(labels)):
            label: cython.Py_ssize_t = labels[i]
            weight: cython.double = weights[i] if len(weights) else 1.0
            for j in range(width):
                sums[label, j] += weight * values[i, j]


def add_sparse(
    values: Doubles, columns: Ints, starts: Starts, labels: Ints, weights: Doubles, sums: OutTable
) -> None:
    """As `add_dense`. Empty `values` or `weights` stand for all ones."""
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    valued: cython.bint = len(values) > 0
    with cython.nogil:
        for i in range(len(labels)):
            label: cython.Py_ssize_t = labels[i]
            weight: cython.double = weights[i] if len(weights) else 1.0
            if weight == 0:
                continue
            for j in range(starts[i], starts[i + 1]):
                sums[label, columns[j]] += weight * values[j] if valued else weight


def dot_sparse(values: Doubles, columns: Ints, starts: Starts, table: Table, out: OutTable) -> None:
    """Multiplies sparse rows by `table`. Empty `values` stand for all ones."""
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    c: cython.Py_ssize_t
    classes: cython.Py_ssize_t = out.shape[1]
    valued: cython.bint = len(values) > 0
    with cython.nogil:
        for i in range(len(out)):
            # Six classes at a time keeps the sums in registers, and a table row is fetched once.
            for c in range(0, classes, 6):
                left: cython.Py_ssize_t = classes - c
                s0: cython.double = 0.0
                s1: cython.double = 0.0
                s2: cython.double = 0.0
                s3: cython.double = 0.0
                s4: cython.double = 0.0
                s5: cython.double = 0.0
                for j in range(starts[i], starts[i + 1]):
                    column: cython.Py_ssize_t = columns[j]
                    value: cython.double = values[j] if valued else 1.0
                    s0 += value * table[column, c]
                    if left > 1:
                        s1 += value * table[column, c + 1]
                    if left > 2:
                        s2 += value * table[column, c + 2]
                    if left > 3:
                        s3 += value * table[column, c + 3]
                    if left > 4:
                        s4 += value * table[column, c + 4]
                    if left > 5:
                        s5 += value * table[column, c + 5]
                out[i, c] = s0
                if left > 1:
                    out[i, c + 1] = s1
                if left > 2:
                    out[i, c + 2] = s2
                if left > 3:
                    out[i, c + 3] = s3
                if left > 4:
                    out[i, c + 4] = s4
                if left > 5:
                    out[i, c + 5] = s5


def add_table_rows(
    wanted: Ints, starts: Starts, rows: Ints, columns: Ints, values: Doubles, out: OutTable
) -> None:
    """Adds to `out[i]` the rows `wanted[starts[i]:starts[i + 1]]` of a sparse table.

    Row r of the table holds `values` in `columns` from `rows[r]` on. A row past its end is empty.
    """
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    k: cython.Py_ssize_t
    height: cython.Py_ssize_t = len(rows) - 1
    with cython.nogil:
        for i in range(len(out)):
            for j in range(starts[i], starts[i + 1]):
                if wanted[j] < height:
                    for k in range(rows[wanted[j]], rows[wanted[j] + 1]):
                        out[i, columns[k]] += values[k]


def repeats_a_column(columns: Ints, starts: Starts, last_row: OutInts) -> bool:
    """Tells whether a sparse row names a column twice. `last_row` starts as all -1."""
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    for i in range(len(starts) - 1):
        for j in range(starts[i], starts[i + 1]):
            if last_row[columns[j]] == i:
                return True
            last_row[columns[j]] = i
    return False


def log_normal(values: Table, curves: Curves, out: OutTable) -> None:
    """Sums each row's normal log densities, leaving out NaN.

    `curves[class, column]` is the mean, 1 / (2 variance), and the log density at the mean.
    """
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    a: cython.Py_ssize_t
    width: cython.Py_ssize_t = values.shape[1]
    last: cython.Py_ssize_t = len(curves) - 1
    with cython.nogil:
        for i in range(len(values)):
            for a in range(0, last + 1, 2):  # two sums at a time hide the latency of adding
                b: cython.Py_ssize_t = min(a + 1, last)
                sum_a: cython.double = 0.0
                sum_b: cython.double = 0.0
                for j in range(width):
                    value: cython.double = values[i, j]
                    if value == value:
                        gap_a: cython.double = value - curves[a, j, 0]
                        gap_b: cython.double = value - curves[b, j, 0]
                        sum_a += curves[a, j, 2] - gap_a * gap_a * curves[a, j, 1]
                        sum_b += curves[b, j, 2] - gap_b * gap_b * curves[b, j, 1]
                out[i, a], out[i, b] = sum_a, sum_b


def log_in_place(values: OutDoubles, bits: Keys, seen: OutDoubles) -> None:
    """Takes the logs of shares, remembering recent ones, since counts are mostly the same few.

    `bits` views `values`. `seen` is room for 256 pairs of a value and its log, all NaN.
    """
    i: cython.Py_ssize_t
    impossible: cython.double = float("-inf")
    with cython.nogil:
        for i in range(len(values)):
            value: cython.double = values[i]
            key: cython.ulonglong = cython.cast(cython.ulonglong, bits[i])
            place: cython.Py_ssize_t = ((key >> 52) ^ (key >> 44) ^ (key >> 36)) % 256 * 2
            if seen[place] != value:
                seen[place] = value
                seen[place + 1] = log(value) if value > 0 else impossible
            values[i] = seen[place + 1]


def subtract_best(joint: OutTable, log_prior: Doubles) -> None:
    """Makes each row's greatest score 0. Where every class is impossible, the prior stands."""
    i: cython.Py_ssize_t
    c: cython.Py_ssize_t
    classes: cython.Py_ssize_t = len(log_prior)
    impossible: cython.double = float("-inf")
    with cython.nogil:
        for i in range(len(joint)):
            best: cython.double = impossible
            for c in range(classes):
                best = max(best, joint[i, c])
            if best == impossible:
                for c in range(classes):
                    joint[i, c] = log_prior[c]
                    best = max(best, log_prior[c])
            for c in range(classes):
                joint[i, c] -= best


def to_shares(table: OutTable) -> None:
    """Divides each row by its sum."""
    i: cython.Py_ssize_t
    c: cython.Py_ssize_t
    classes: cython.Py_ssize_t = table.shape[1]
    with cython.nogil:
        for i in range(len(table)):
            total: cython.double = 0.0
            for c in range(classes):
                total += table[i, c]
            for c in range(classes):
                table[i, c] /= total


def replace_impossible(joint: Table, chosen: OutPositions, instead: cython.Py_ssize_t) -> None:
    """Where the class chosen for a row is impossible, chooses `instead`."""
    i: cython.Py_ssize_t
    impossible: cython.double = float("-inf")
    for i in range(len(chosen)):
        if joint[i, chosen[i]] == impossible:
            chosen[i] = instead


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _place(buckets: Ints, keys: Keys, key: cython.ulonglong) -> cython.Py_ssize_t:
    """Finds the bucket that holds `key`, or the empty one where it belongs."""
    mask: cython.Py_ssize_t = len(buckets) - 1
    golden: cython.ulonglong = 0x9E3779B97F4A7C15
    word: cython.ulonglong = 0xFFFFFFFFFFFFFFFF
    place: cython.Py_ssize_t = ((((key ^ (key >> 32)) * golden) & word) >> 32) & mask
    while buckets[place] >= 0 and keys[buckets[place]] != key:
        place = (place + 1) & mask
    return place


def find(buckets: Ints, keys: Keys, wanted: Keys, absent: cython.int, slots: OutInts) -> None:
    """Gives each wanted key's slot, or `absent`."""
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(len(wanted)):
            key: cython.ulonglong = cython.cast(cython.ulonglong, wanted[i])
            slot: cython.int = buckets[_place(buckets, keys, key)]
            slots[i] = slot if slot >= 0 else absent


def insert(
    buckets: OutInts, keys: OutKeys, size: cython.int, wanted: Keys, slots: OutInts
) -> tuple[int, int]:
    """Gives new keys the next slots until `keys` is full. Returns how many are done, and held."""
    i: cython.Py_ssize_t
    known_buckets: Ints = buckets
    known_keys: Keys = keys
    for i in range(len(wanted)):
        key: cython.ulonglong = cython.cast(cython.ulonglong, wanted[i])
        place: cython.Py_ssize_t = _place(known_buckets, known_keys, key)
        if buckets[place] < 0:
            if size == len(keys):
                return i, size
            buckets[place] = size
            keys[size] = key
            size += 1
        slots[i] = buckets[place]
    return len(wanted), size
