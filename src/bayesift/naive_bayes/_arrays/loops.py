# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The inner loops of the estimators. Callers check every shape; nothing here does."""

from typing import Any

import cython

Doubles: Any = cython.typedef(cython.const[cython.double][::1])
Table: Any = cython.typedef(cython.const[cython.double][:, ::1])
Curves: Any = cython.typedef(cython.const[cython.double][:, :, ::1])
Ints: Any = cython.typedef(cython.const[cython.int][::1])
Starts: Any = cython.typedef(cython.const[cython.longlong][::1])
Keys: Any = cython.typedef(cython.const[cython.ulonglong][::1])
OutTable: Any = cython.typedef(cython.double[:, ::1])  # type: ignore
OutInts: Any = cython.typedef(cython.int[::1])  # type: ignore
OutPositions: Any = cython.typedef(cython.Py_ssize_t[::1])  # type: ignore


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


def add_gaps(
    values: Table, labels: Ints, weights: Doubles, mean: Table, gaps: OutTable, squares: OutTable
) -> None:
    """Adds each weighted row's gaps from its class's mean, and their squares. NaN adds nothing."""
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    width: cython.Py_ssize_t = mean.shape[1]
    with cython.nogil:
        for i in range(len(labels)):
            label: cython.Py_ssize_t = labels[i]
            weight: cython.double = weights[i] if len(weights) else 1.0
            for j in range(width):
                gap: cython.double = values[i, j] - mean[label, j]
                gap = gap if gap == gap else 0.0
                gaps[label, j] += weight * gap
                squares[label, j] += weight * (gap * gap)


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
    """Adds sparse rows times `table` to `out`. Empty `values` stand for all ones.

    It reads four rows of `table` at a time, so that it writes to `out` less often.
    """
    i: cython.Py_ssize_t
    c: cython.Py_ssize_t
    classes: cython.Py_ssize_t = out.shape[1]
    valued: cython.bint = len(values) > 0
    with cython.nogil:
        for i in range(len(out)):
            j: cython.Py_ssize_t = starts[i]
            while j + 4 <= starts[i + 1]:
                r0: cython.Py_ssize_t = columns[j]
                r1: cython.Py_ssize_t = columns[j + 1]
                r2: cython.Py_ssize_t = columns[j + 2]
                r3: cython.Py_ssize_t = columns[j + 3]
                v0: cython.double = values[j] if valued else 1.0
                v1: cython.double = values[j + 1] if valued else 1.0
                v2: cython.double = values[j + 2] if valued else 1.0
                v3: cython.double = values[j + 3] if valued else 1.0
                for c in range(classes):
                    first: cython.double = v0 * table[r0, c] + v1 * table[r1, c]
                    out[i, c] += first + (v2 * table[r2, c] + v3 * table[r3, c])
                j += 4
            while j < starts[i + 1]:
                r0, v0 = columns[j], values[j] if valued else 1.0
                for c in range(classes):
                    out[i, c] += v0 * table[r0, c]
                j += 1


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


def best_classes(joint: Table, chosen: OutPositions) -> None:
    """As NumPy's argmax, which is slow on short rows."""
    i: cython.Py_ssize_t
    c: cython.Py_ssize_t
    with cython.nogil:
        for i in range(len(chosen)):
            best: cython.Py_ssize_t = 0
            score: cython.double = joint[i, 0]
            for c in range(1, joint.shape[1]):
                best += (c - best) * (joint[i, c] > score)  # with no branch to mispredict
                score = max(score, joint[i, c])
            chosen[i] = best
